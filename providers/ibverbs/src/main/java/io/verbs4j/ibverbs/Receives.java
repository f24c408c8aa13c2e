package io.verbs4j.ibverbs;

import io.verbs4j.CompletionStatus;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.ibverbs.abi.DataLayout.RecvWr;
import io.verbs4j.ibverbs.abi.DataLayout.Wc;
import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** Follows a queue pair's receives through the device, its own or those of a shared queue. */
final class Receives {
  private static final int FLAGS =
      QueuePairContext.WITH_IMMEDIATE | QueuePairContext.WITH_INVALIDATE;
  // rxe passes on the kernel's bit for "with invalidate", which is not that of libibverbs.
  private static final int RXE_WITH_INVALIDATE = 1 << 2;

  private record Failure(long index, int status, int vendorError) {}

  private final NativeQueuePair queuePair;
  private final QueuePairStopper stopper;
  private final QueuePairContext context;
  private final WorkQueue queue;
  private final @Nullable NativeSharedQueue shared;
  private final RequestList list;
  private final boolean datagram;
  private final int invalidated;
  // Failures are held back until the queue pair has stopped, so that a thread that polls one finds
  // the error state. The first has been matched with its receive, and the others not yet.
  private final ArrayDeque<Failure> held = new ArrayDeque<>(0);
  private long submitted;
  private boolean blocked;

  Receives(NativeQueuePair queuePair, QueuePairContext context, Adapter adapter)
      throws ErrnoException {
    this.queuePair = queuePair;
    stopper = queuePair.stopper();
    this.context = context;
    queue = context.receives();
    shared = (NativeSharedQueue) context.sharedQueue();
    datagram = context.type() == QueuePairType.UNRELIABLE_DATAGRAM;
    invalidated = adapter.has(Quirk.KERNELS_INVALIDATE_FLAG) ? RXE_WITH_INVALIDATE : 0;
    list = new RequestList(adapter, Context.POST_RECEIVE, RecvWr.STRUCT, queue, queue.depth());
  }

  void submit() {
    int count = (int) (queue.posted() - submitted);
    if (count == 0 || blocked) {
      return;
    }
    for (int i = 0; i < count; i++) {
      long sequence = submitted + i;
      list.writeReceive(i, RequestIds.ofReceive(sequence), queue, queue.at(sequence));
    }
    int errno = list.post(queuePair.pointer, count);
    if (errno == 0) {
      submitted += count;
    } else {
      submitted += list.accepted();
      blocked = true;
      stopper.refused("post a receive", errno);
    }
  }

  void completed(long index, long entry) {
    int status = Wc.STATUS.getInt(entry);
    if (status != 0) {
      failed(new Failure(index, status, Wc.VENDOR_ERROR.getInt(entry) & 0xFFFF));
      return;
    }
    if (!held.isEmpty()) {
      settle();
    }
    if (!makeOldest(index)) {
      return;
    }
    int nativeFlags = Wc.FLAGS.getInt(entry);
    int flags =
        (nativeFlags & FLAGS)
            | ((nativeFlags & invalidated) != 0 ? QueuePairContext.WITH_INVALIDATE : 0);
    // An immediate is big-endian, and an invalidated key is in the host's order.
    int immediate = flags == 0 ? 0 : Wc.IMMEDIATE.getInt(entry);
    if ((flags & QueuePairContext.WITH_IMMEDIATE) != 0) {
      immediate = Integer.reverseBytes(immediate);
    }
    if (datagram) {
      flags |= nativeFlags & QueuePairContext.GLOBAL_HEADER;
      copyOrigin(entry, queuePair.details);
    }
    context.completeReceive(Wc.OPCODE.getInt(entry), Wc.LENGTH.getInt(entry), flags, immediate);
  }

  /** Reports the failures that were held back. */
  void settle() {
    Failure first = held.poll();
    if (first != null) {
      context.failReceive(first.status, first.vendorError);
    }
    for (Failure next = held.poll(); next != null; next = held.poll()) {
      if (makeOldest(next.index)) {
        stopper.failed(next.status, "receive", queue.id(queue.oldest()));
        context.failReceive(next.status, next.vendorError);
      }
    }
  }

  private void failed(Failure failure) {
    if (!held.isEmpty()) {
      if (shared != null || failure.index == queue.finished() + held.size()) {
        held.add(failure);
      }
      return;
    }
    stopper.checkRoomToFail();
    if (!makeOldest(failure.index)) {
      return;
    }
    if (!isOnlyALongDatagram(failure.status)) {
      stopper.failed(failure.status, "receive", queue.id(queue.oldest()));
    }
    if (stopper.isFailing()) {
      held.add(failure);
    } else {
      context.failReceive(failure.status, failure.vendorError);
    }
  }

  /**
   * Makes a receive the oldest of core's queue; false if it has been flushed or dropped already.
   */
  private boolean makeOldest(long index) {
    return shared != null
        ? shared.moveTo(queue, index)
        : index == queue.finished() && !queue.isEmpty();
  }

  /** Whether the device has reported on every receive of the queue pair's own. */
  boolean isQuiet() {
    return queue.finished() + held.size() >= submitted;
  }

  /** Forgets every posted request, since core is about to flush or drop them. */
  void discard() {
    submitted = queue.posted();
    blocked = false;
  }

  void free() {
    list.free();
  }

  /**
   * Whether a failure is only an oversized datagram. Any host can send one, so it must not fail a
   * queue pair that the device has left working.
   */
  private boolean isOnlyALongDatagram(int status) {
    return datagram
        && (status == CompletionStatus.LOCAL_LENGTH_ERROR.code()
            || status == CompletionStatus.REMOTE_INVALID_REQUEST.code())
        && !queuePair.isNatively(QueuePairState.ERROR);
  }

  private static void copyOrigin(long entry, Details to) {
    to.sourceQueuePairNumber = Wc.SOURCE.getInt(entry) & 0xFF_FFFF;
    to.sourceLid = Wc.SOURCE_LID.getInt(entry);
    to.serviceLevel = Wc.SERVICE_LEVEL.getInt(entry) & 0xF;
    to.pathBits = Wc.PATH_BITS.getInt(entry) & 0x7F;
    to.partitionIndex = Wc.PARTITION.getInt(entry) & 0x1FFF;
  }
}
