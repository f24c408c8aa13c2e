package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_INLINE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_ATOMIC_WRITE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_BIND_MW;
import static io.verbs4j.linux.Errno.ENOMEM;

import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.CallFailure;
import io.verbs4j.c.bridge.Verb;
import io.verbs4j.ibverbs.abi.DataLayout.BindInfo;
import io.verbs4j.ibverbs.abi.DataLayout.DataBuf;
import io.verbs4j.ibverbs.abi.DataLayout.QpEx;
import io.verbs4j.ibverbs.abi.DataLayout.SendWr;
import io.verbs4j.ibverbs.abi.DataLayout.Sge;
import io.verbs4j.linux.Pages;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The {@code ibv_wr_*} calls of an {@code ibv_qp_ex}. They fill one {@code ibv_send_wr}, which is
 * staged when the next begins. One thread has it from the start of a batch to its end.
 */
public final class WrBuilder {
  private final Qp qp;
  private final QueuePair queuePair;
  private final ReentrantLock lock = new ReentrantLock();

  // The request, its buffers, and its inline data.
  private final MemorySegment scratch;
  private final long request;
  private final long buffers;
  private final long inlineData;

  private @Nullable SendRun run;
  private @Nullable Exception refusal;
  private boolean pending;

  WrBuilder(Qp qp) {
    this.qp = qp;
    queuePair = qp.queuePair;
    long bufferBytes = (long) queuePair.gatherEntries() * Sge.STRUCT.size();
    scratch =
        Arena.ofAuto()
            .allocate(SendWr.STRUCT.size() + bufferBytes + queuePair.inlineBytes(), Long.BYTES);
    request = scratch.address();
    buffers = request + SendWr.STRUCT.size();
    inlineData = buffers + bufferBytes;
    long to = qp.address;
    QpEx.START.set(to, Verb.WR_START.function());
    QpEx.COMPLETE.set(to, Verb.WR_COMPLETE.function());
    QpEx.ABORT.set(to, Verb.WR_ABORT.function());
    QpEx.SEND.set(to, Verb.WR_SEND.function());
    QpEx.SEND_IMMEDIATE.set(to, Verb.WR_SEND_IMM.function());
    QpEx.SEND_INVALIDATE.set(to, Verb.WR_SEND_INV.function());
    QpEx.WRITE.set(to, Verb.WR_RDMA_WRITE.function());
    QpEx.WRITE_IMMEDIATE.set(to, Verb.WR_RDMA_WRITE_IMM.function());
    QpEx.READ.set(to, Verb.WR_RDMA_READ.function());
    QpEx.COMPARE_AND_SWAP.set(to, Verb.WR_ATOMIC_CMP_SWP.function());
    QpEx.FETCH_AND_ADD.set(to, Verb.WR_ATOMIC_FETCH_ADD.function());
    QpEx.ATOMIC_WRITE.set(to, Verb.WR_ATOMIC_WRITE.function());
    QpEx.BIND.set(to, Verb.WR_BIND_MW.function());
    QpEx.INVALIDATE.set(to, Verb.WR_LOCAL_INV.function());
    QpEx.SET_DESTINATION.set(to, Verb.WR_SET_UD_ADDR.function());
    QpEx.SET_BUFFER.set(to, Verb.WR_SET_SGE.function());
    QpEx.SET_BUFFER_LIST.set(to, Verb.WR_SET_SGE_LIST.function());
    QpEx.SET_INLINE.set(to, Verb.WR_SET_INLINE_DATA.function());
    QpEx.SET_INLINE_LIST.set(to, Verb.WR_SET_INLINE_DATA_LIST.function());
  }

  public long start() {
    if (!lock.isHeldByCurrentThread()) {
      lock.lock();
    }
    return 0;
  }

  /** Posts all or none, and reports the first thing that was wrong since the start. */
  public long complete() throws Exception {
    try {
      stagePending();
      if (refusal != null) {
        throw refusal;
      }
      return run == null || run.size() == 0 || run.tryPost() ? 0 : -ENOMEM;
    } finally {
      abort();
    }
  }

  public long abort() {
    pending = false;
    refusal = null;
    if (run != null) {
      run.close();
    }
    if (lock.isHeldByCurrentThread()) {
      lock.unlock();
    }
    return 0;
  }

  /** Begins a send or an invalidation, with its immediate or key. */
  public long message(int opcode, long immediate) {
    begin(opcode);
    SendWr.IMMEDIATE.set(request, immediate);
    return 0;
  }

  public long transfer(int opcode, long key, long target, long immediate) {
    message(opcode, immediate);
    SendWr.REMOTE_KEY.set(request, key);
    SendWr.REMOTE_ADDRESS.set(request, target);
    return 0;
  }

  public long atomic(int opcode, long key, long target, long compareOrAdd, long swap) {
    begin(opcode);
    SendWr.ATOMIC_KEY.set(request, key);
    SendWr.ATOMIC_ADDRESS.set(request, target);
    SendWr.COMPARE_OR_ADD.set(request, compareOrAdd);
    SendWr.SWAP.set(request, swap);
    return 0;
  }

  public long atomicWrite(long key, long target, long word) {
    transfer(IBV_WR_ATOMIC_WRITE, key, target, 0);
    return setInline(word, Long.BYTES);
  }

  public long bind(long window, long key, long info) {
    begin(IBV_WR_BIND_MW);
    SendWr.WINDOW.set(request, window);
    SendWr.WINDOW_KEY.set(request, key);
    BindInfo.STRUCT.copy(info, SendWr.BIND_INFO.address(request));
    return 0;
  }

  public long setDestination(long handle, long destination, long queueKey) {
    SendWr.HANDLE.set(request, handle);
    SendWr.DESTINATION.set(request, destination);
    SendWr.QUEUE_KEY.set(request, queueKey);
    return 0;
  }

  public long setBuffer(long key, long address, long length) {
    SendWr.BUFFER_COUNT.set(request, 1);
    Sge.KEY.set(buffers, key);
    Sge.ADDRESS.set(buffers, address);
    Sge.LENGTH.set(buffers, length);
    return 0;
  }

  public long setBuffers(long count, long list) {
    if (Long.compareUnsigned(count, queuePair.gatherEntries()) > 0) {
      refuse(Qp.tooManyBuffers(count, queuePair.gatherEntries()));
    } else {
      SendWr.BUFFER_COUNT.set(request, count);
      MemorySegment.copy(Pages.ALL, list, Pages.ALL, buffers, count * Sge.STRUCT.size());
    }
    return 0;
  }

  public long setInline(long data, long length) {
    beginInline();
    appendInline(data, length);
    return 0;
  }

  public long setInlineList(long count, long list) {
    beginInline();
    for (long i = 0; i < count; i++) {
      long piece = list + i * DataBuf.STRUCT.size();
      appendInline(DataBuf.ADDRESS.get(piece), DataBuf.LENGTH.get(piece));
    }
    return 0;
  }

  private void beginInline() {
    SendWr.FLAGS.set(request, SendWr.FLAGS.get(request) | IBV_SEND_INLINE);
    setBuffer(0, inlineData, 0);
  }

  private void appendInline(long data, long length) {
    long used = Sge.LENGTH.get(buffers);
    if (Long.compareUnsigned(length, queuePair.inlineBytes() - used) > 0) {
      refuse(
          new IllegalArgumentException(
              "the queue pair takes at most " + queuePair.inlineBytes() + " inline bytes"));
    } else {
      MemorySegment.copy(Pages.ALL, data, scratch, inlineData - request + used, length);
      Sge.LENGTH.set(buffers, used + length);
    }
  }

  private void begin(int opcode) {
    stagePending();
    pending = true;
    SendWr.STRUCT.clear(request);
    SendWr.ID.set(request, QpEx.ID.get(qp.address));
    SendWr.FLAGS.set(request, QpEx.FLAGS.get(qp.address) & ~IBV_SEND_INLINE);
    SendWr.OPCODE.set(request, opcode);
    SendWr.BUFFERS.set(request, buffers);
  }

  private void stagePending() {
    int depth = queuePair.sendDepth();
    try {
      if (pending && refusal == null) {
        if ((run == null ? 0 : run.size()) == depth) {
          throw new CallFailure(ENOMEM, "the batch is longer than the send queue's " + depth);
        }
        if (run == null) {
          run = new SendRun(qp, depth);
        }
        run.add(request);
      }
    } catch (RdmaException | RuntimeException e) {
      refuse(e);
    }
    pending = false;
  }

  private void refuse(Exception why) {
    refusal = refusal == null ? why : refusal;
  }
}
