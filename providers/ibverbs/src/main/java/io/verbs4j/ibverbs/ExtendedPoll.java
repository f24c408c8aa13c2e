package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_BYTE_LEN;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_DLID_PATH_BITS;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_IMM;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_QP_NUM;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_SL;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_SLID;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_SRC_QP;

import io.verbs4j.CompletionField;
import io.verbs4j.ibverbs.abi.ControlLayout.CqInitEx;
import io.verbs4j.ibverbs.abi.DataLayout.CqEx;
import io.verbs4j.ibverbs.abi.DataLayout.Wc;
import io.verbs4j.ibverbs.abi.Extension;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Polls an extended completion queue, the only kind with timestamps. It costs a call per field, and
 * leaves its results as the classic poll does.
 */
final class ExtendedPoll {
  private static final int ALWAYS_NEEDED =
      IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM | IBV_WC_EX_WITH_QP_NUM;

  private static final long LONGEST_BUSY_NANOS = 1_000_000_000;

  private record Reader(MemorySegment function, Field result) {}

  private final long queue;
  private final MemorySegment start;
  private final MemorySegment next;
  private final MemorySegment end;
  private final @Nullable MemorySegment readTicks;
  private final @Nullable MemorySegment readWallClock;
  private final Reader queuePair;
  private final Reader vendorError;
  private final Reader[] receiveFields;
  private final long[] ticks = new long[PolledEntries.CAPACITY];
  private final long[] wallClocks = new long[PolledEntries.CAPACITY];

  ExtendedPoll(long queue, Set<CompletionField> fields) {
    this.queue = queue;
    start = CqEx.START.function(queue);
    next = CqEx.NEXT.function(queue);
    end = CqEx.END.function(queue);
    readTicks = fields.contains(CompletionField.TIMESTAMP) ? CqEx.TICKS.function(queue) : null;
    readWallClock =
        fields.contains(CompletionField.WALL_CLOCK) ? CqEx.WALL_CLOCK.function(queue) : null;
    queuePair = reader(CqEx.QUEUE_PAIR, Wc.QUEUE_PAIR);
    vendorError = reader(CqEx.VENDOR_ERROR, Wc.VENDOR_ERROR);
    List<Reader> readers = new ArrayList<>();
    readers.add(reader(CqEx.OPCODE, Wc.OPCODE));
    readers.add(reader(CqEx.FLAGS, Wc.FLAGS));
    readers.add(reader(CqEx.LENGTH, Wc.LENGTH));
    readers.add(reader(CqEx.IMMEDIATE, Wc.IMMEDIATE));
    for (CompletionField field : fields) {
      switch (field) {
        case SOURCE_QUEUE_PAIR -> readers.add(reader(CqEx.SOURCE, Wc.SOURCE));
        case SOURCE_LID -> readers.add(reader(CqEx.SOURCE_LID, Wc.SOURCE_LID));
        case SERVICE_LEVEL -> readers.add(reader(CqEx.SERVICE_LEVEL, Wc.SERVICE_LEVEL));
        case PATH_BITS -> readers.add(reader(CqEx.PATH_BITS, Wc.PATH_BITS));
        default -> {}
      }
    }
    receiveFields = readers.toArray(Reader[]::new);
  }

  static boolean isNeededFor(Set<CompletionField> fields) {
    return !CompletionField.STANDARD.containsAll(fields);
  }

  /** The result is also a valid {@code ibv_cq}. */
  static long createQueue(
      long context, int size, int number, long channel, int vector, Set<CompletionField> fields)
      throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      long init = CqInitEx.STRUCT.allocate(arena);
      CqInitEx.SIZE.set(init, size);
      CqInitEx.CONTEXT.set(init, number);
      CqInitEx.CHANNEL.set(init, channel);
      CqInitEx.VECTOR.set(init, vector);
      CqInitEx.FIELDS.set(init, ALWAYS_NEEDED | fields.stream().mapToInt(ExtendedPoll::bit).sum());
      Extension create = Extension.CREATE_CQ_EX;
      return Native.pointer(create.member(), create.function(context), context, init);
    }
  }

  int poll(PolledEntries into, long attributes) {
    int status = start(attributes);
    // A poll that did not start must not be ended.
    if (status != 0) {
      return status == Errno.ENOENT ? 0 : -1;
    }
    int count = 0;
    do {
      read(count, into.at(count));
      count++;
      status = count < PolledEntries.CAPACITY ? (int) Native.call(next, queue, 0, 0) : Errno.ENOENT;
    } while (status == 0);
    Native.call(end, queue, 0, 0);
    return status == Errno.ENOENT ? count : -1;
  }

  /**
   * Starts a poll, retrying on EBUSY. mlx5 gives that, and keeps the entry, while the kernel
   * updates its clock. Treating the queue as empty would lose a wake-up, since the entry is older
   * than the arm.
   */
  private int start(long attributes) {
    int status = (int) Native.call(start, queue, attributes, 0);
    if (status == Errno.EBUSY) {
      long deadline = System.nanoTime() + LONGEST_BUSY_NANOS;
      while (status == Errno.EBUSY && deadline - System.nanoTime() > 0) {
        status = (int) Native.call(start, queue, attributes, 0);
      }
    }
    return status;
  }

  void copyTimes(int index, Details to) {
    to.ticks = ticks[index];
    to.wallClockNanos = wallClocks[index];
  }

  private void read(int index, long entry) {
    long id = CqEx.ID.get(queue);
    long status = CqEx.STATUS.get(queue);
    Wc.ID.set(entry, id);
    Wc.STATUS.set(entry, status);
    copy(queuePair, entry);
    if (status != 0) {
      copy(vendorError, entry);
      return;
    }
    if (!RequestIds.isSend(id)) {
      for (Reader field : receiveFields) {
        copy(field, entry);
      }
    }
    ticks[index] = readTicks == null ? 0 : Native.call(readTicks, queue, 0, 0);
    wallClocks[index] = readWallClock == null ? 0 : Native.call(readWallClock, queue, 0, 0);
  }

  private void copy(Reader reader, long entry) {
    reader.result.set(entry, Native.call(reader.function, queue, 0, 0));
  }

  private Reader reader(Field function, Field result) {
    return new Reader(function.function(queue), result);
  }

  private static int bit(CompletionField field) {
    return switch (field) {
      case SOURCE_QUEUE_PAIR -> IBV_WC_EX_WITH_SRC_QP;
      case SOURCE_LID -> IBV_WC_EX_WITH_SLID;
      case SERVICE_LEVEL -> IBV_WC_EX_WITH_SL;
      case PATH_BITS -> IBV_WC_EX_WITH_DLID_PATH_BITS;
      case TIMESTAMP -> IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
      case WALL_CLOCK -> IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
      default -> 0;
    };
  }
}
