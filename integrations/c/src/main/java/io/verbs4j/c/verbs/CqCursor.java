package io.verbs4j.c.verbs;

import static io.verbs4j.linux.Errno.ENOENT;

import io.verbs4j.Completion;
import io.verbs4j.c.bridge.Verb;
import io.verbs4j.ibverbs.abi.DataLayout.CqEx;
import io.verbs4j.ibverbs.abi.DataLayout.Wc;
import io.verbs4j.ibverbs.abi.Field;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.ReentrantLock;

/** The polling of an {@code ibv_cq_ex}. One thread has it from the start of a poll to its end. */
public final class CqCursor extends WcWriter {
  private final Cq cq;
  private final boolean timed;
  private final MemorySegment current = Arena.ofAuto().allocate(Wc.STRUCT.size(), Long.BYTES);
  private final ReentrantLock lock = new ReentrantLock();
  private long ticks;
  private long wallClock;

  CqCursor(Cq cq, boolean timed) {
    this.cq = cq;
    this.timed = timed;
    long to = cq.address;
    CqEx.START.set(to, Verb.START_POLL.function());
    CqEx.NEXT.set(to, Verb.NEXT_POLL.function());
    CqEx.END.set(to, Verb.END_POLL.function());
    CqEx.OPCODE.set(to, Verb.READ_OPCODE.function());
    CqEx.VENDOR_ERROR.set(to, Verb.READ_VENDOR_ERR.function());
    CqEx.LENGTH.set(to, Verb.READ_BYTE_LEN.function());
    CqEx.IMMEDIATE.set(to, Verb.READ_IMM_DATA.function());
    CqEx.QUEUE_PAIR.set(to, Verb.READ_QP_NUM.function());
    CqEx.SOURCE.set(to, Verb.READ_SRC_QP.function());
    CqEx.FLAGS.set(to, Verb.READ_WC_FLAGS.function());
    CqEx.SOURCE_LID.set(to, Verb.READ_SLID.function());
    CqEx.SERVICE_LEVEL.set(to, Verb.READ_SL.function());
    CqEx.PATH_BITS.set(to, Verb.READ_DLID_PATH_BITS.function());
    CqEx.TICKS.set(to, Verb.READ_COMPLETION_TS.function());
    CqEx.WALL_CLOCK.set(to, Verb.READ_COMPLETION_WALLCLOCK_NS.function());
  }

  public long start() {
    lock.lock();
    long result = -ENOENT;
    try {
      result = next();
      return result;
    } finally {
      if (result != 0) {
        lock.unlock();
      }
    }
  }

  public long next() {
    if (fill(cq.queue, current.address(), 1) == 0) {
      return -ENOENT;
    }
    CqEx.ID.set(cq.address, read(Wc.ID));
    CqEx.STATUS.set(cq.address, read(Wc.STATUS));
    return 0;
  }

  /** Ends a poll. Programs also end a poll that did not start, and real drivers let them. */
  public long end() {
    if (lock.isHeldByCurrentThread()) {
      lock.unlock();
    }
    return 0;
  }

  /** Reads a member of the current {@code ibv_wc}. */
  public long read(Field field) {
    return field.get(current.address());
  }

  public long ticks() {
    return ticks;
  }

  public long wallClock() {
    return wallClock;
  }

  @Override
  void saw(Completion done) {
    if (timed) {
      ticks = done.timestamp();
      wallClock = done.wallClockNanos();
    }
  }
}
