package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_INLINE;

import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairType;
import io.verbs4j.ibverbs.abi.ControlLayout.Mw;
import io.verbs4j.ibverbs.abi.DataLayout.Wc;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.Registration;
import io.verbs4j.spi.WorkQueue;

/**
 * Follows a queue pair's sends through the device.
 *
 * <p>siw completes a send before an earlier read, and a failure is shown only once the device has
 * stopped. So a result may have to wait in its request's note, which is cleared when it is taken.
 */
final class Sends {
  // A note is: the window's earlier key:32, vendor error:16, status:8, and this flag.
  private static final long ENDED = 1;
  private static final int STATUS_SHIFT = 8;
  private static final int VENDOR_SHIFT = 16;
  private static final int KEY_SHIFT = 32;
  private static final int FLUSHED = CompletionStatus.FLUSHED.code();
  private static final long NO_MARKER = -1;

  private final Signals signals;
  private final NativeQueuePair queuePair;
  private final QueuePairStopper stopper;
  private final QueuePairContext context;
  private final NativeDomain domain;
  private final WorkQueue queue;
  private final SendRequests requests;

  /** How many requests the device was given, and how far its completions have come. */
  private long submitted;

  private long reported;

  /** How many requests came before the marker that the device has. It has room for one. */
  private long marked = NO_MARKER;

  /** Set once a request was refused, since nothing after it may run. */
  private boolean blocked;

  Sends(NativeQueuePair queuePair, QueuePairContext context, NativeDomain domain, int longestRun)
      throws ErrnoException {
    this.queuePair = queuePair;
    stopper = queuePair.stopper();
    this.context = context;
    this.domain = domain;
    queue = context.sends();
    signals = new Signals(domain.adapter(), queue.depth(), longestRun);
    requests = new SendRequests(domain, queue, context.type() == QueuePairType.UNRELIABLE_DATAGRAM);
  }

  /** Says whether the device runs new requests, or holds them. */
  void setRunning(boolean running) {
    signals.setRunning(running);
    requests.setRunning(running);
  }

  /**
   * Posts a send, write or read that core has checked under the lock and has yet to add. If this
   * returns false, the request must come through {@link #submit}.
   */
  boolean start(
      int opcode,
      int postFlags,
      Registration memory,
      long offset,
      int length,
      long remote,
      int key) {
    if (blocked || length == 0) {
      return false;
    }
    int flags = flagsOf(submitted, opcode, postFlags);
    long address = memory.address();
    // The program may have unmapped borrowed memory, which a device survives and a copy does not.
    if (requests.mayGoInline(opcode, length) && !memory.isBorrowed()) {
      flags |= IBV_SEND_INLINE;
      address = memory.bareAddress();
    }
    long request = requests.first();
    SendRequests.write(
        request, submitted, opcode, flags, address + offset, length, memory.localKey());
    if (opcode != Opcodes.SEND) {
      SendRequests.writeRemote(request, remote, key);
    }
    signalIfDue(request, submitted, opcode, postFlags, true);
    return postFirst();
  }

  boolean startInline(int flags, byte[] data, int offset, int length) {
    if (blocked || length == 0) {
      return false;
    }
    int chosen = flagsOf(submitted, Opcodes.SEND, flags);
    SendRequests.writeInline(
        requests.first(), submitted, Opcodes.SEND, chosen, data, offset, length);
    signalIfDue(requests.first(), submitted, Opcodes.SEND, flags, true);
    return postFirst();
  }

  boolean startAll(WorkQueue staged) {
    if (blocked || staged.isEmpty()) {
      return false;
    }
    int count = writeList(staged, staged.finished());
    if (count < staged.size()) {
      signals.assumeRun(reported, submitted);
      return false;
    }
    postList(count, staged, staged.finished());
    return true;
  }

  /** Posts the requests that core has stored. */
  void submit() {
    while (submitted < queue.posted() && !blocked) {
      int count = writeList(queue, submitted);
      if (count > 0) {
        postList(count, queue, submitted);
      } else {
        postSingle();
      }
    }
  }

  boolean hasCopied(long sequence) {
    return sequence < submitted && signals.wasCopied(sequence);
  }

  /**
   * Posts a marker if needed, so that a completion follows the last request. Call again if none is
   * to come.
   */
  void mark() {
    if (marked != NO_MARKER || isQuiet() || !signals.needsMarker(submitted)) {
      return;
    }
    requests.writeMarker(RequestIds.ofMarker(submitted));
    int errno = requests.post(queuePair.pointer, 1);
    if (errno == 0 || requests.accepted() == 1) {
      marked = submitted;
      signals.endRun();
      queuePair.sendCompletions().countHiddenSignal();
    }
    if (errno != 0) {
      stopper.refused("post an empty write", errno);
    }
  }

  /** Marks the last request, and tells whether no marker is left to wait for. */
  boolean hasPassedMarkers() {
    mark();
    return marked == NO_MARKER;
  }

  /** Whether this is the id of the oldest request, and no result is waiting behind it. */
  boolean isNext(long id) {
    return id == RequestIds.ofSend(reported) && reported == queue.finished() && !blocked;
  }

  /** Completes the next {@code count} requests, which have succeeded. */
  void succeeded(int count) {
    reported += count;
    context.completeSends(count, false);
  }

  /** Takes any completion of a send or a marker. */
  void completed(long id, long entry) {
    int status = Wc.STATUS.getInt(entry);
    long sequence = RequestIds.index(id);
    boolean marker = RequestIds.isMarker(id);
    if (marker ? sequence != marked : sequence < queue.finished() || sequence >= submitted) {
      return;
    }
    if (status != 0) {
      stopper.checkRoomToFail();
    }
    if (marker) {
      // Whatever the marker's own status, an earlier request that had failed would have been
      // reported.
      marked = NO_MARKER;
      reported = Math.max(reported, sequence);
    } else {
      reported = Math.max(reported, sequence + 1);
      end(sequence, status, status == 0 ? 0 : Wc.VENDOR_ERROR.getInt(entry));
    }
    if (status != 0) {
      stopper.failed(
          status,
          marker ? "the empty write after send" : "send",
          queue.id(queue.at(marker ? sequence - 1 : sequence)));
    }
    advance();
  }

  /** Whether the device has reported on every request that it was given. */
  boolean isQuiet() {
    return reported >= submitted;
  }

  /** Once the device has stopped: reports the first failure, and leaves the rest to be flushed. */
  void settle() {
    restoreWindowKeys();
    long failed = queue.finished();
    while (failed < queue.posted() && !isOwnFailure(queue.note(queue.at(failed)))) {
      failed++;
    }
    if (failed < queue.posted()) {
      while (queue.finished() < failed) {
        takeOldestNote();
        context.failSend(FLUSHED, 0);
      }
      long note = takeOldestNote();
      context.failSend(status(note), (int) note >>> VENDOR_SHIFT);
    }
    discard();
  }

  /** Forgets every posted request, since core is about to flush or drop them. */
  void discard() {
    for (long sequence = queue.finished(); sequence < queue.posted(); sequence++) {
      queue.setNote(queue.at(sequence), 0);
    }
    submitted = queue.posted();
    reported = submitted;
    signals.endRun();
    marked = NO_MARKER;
    blocked = false;
  }

  void free() {
    requests.free();
  }

  /** See {@link Signals#setPeerTakesWrites}. */
  void setPeerTakesWrites(boolean value) {
    signals.setPeerTakesWrites(value);
  }

  private int flagsOf(long sequence, int opcode, int postFlags) {
    if (opcode <= Opcodes.WRITE_WITH_IMMEDIATE) {
      signals.setPeerTakesWrites(true);
    }
    return requests.flags(sequence, postFlags, (postFlags & PostFlags.UNSIGNALLED) == 0);
  }

  private void signalIfDue(
      long request, long sequence, int opcode, int postFlags, boolean endsPost) {
    if ((postFlags & PostFlags.UNSIGNALLED) != 0
        && signals.signalsAnyway(sequence, opcode, SendRequests.needsNoBuffer(request), endsPost)) {
      SendRequests.signal(request);
      queuePair.sendCompletions().countHiddenSignal();
    }
  }

  private boolean postFirst() {
    int errno = requests.post(queuePair.pointer, 1);
    if (errno != 0) {
      if (requests.accepted() == 0) {
        signals.assumeRun(reported, submitted);
        return false;
      }
      refused(1, 1, errno, 0);
    } else {
      submitted++;
    }
    return true;
  }

  /** Writes requests from this one on, for as long as they fit, and returns how many. */
  private int writeList(WorkQueue from, long first) {
    int waiting = (int) (from.posted() - first);
    int count = 0;
    while (count < waiting) {
      long sequence = submitted + count;
      int at = from.at(first + count);
      int opcode = from.opcode(at);
      if (!requests.fitsInList(from, at, opcode)) {
        break;
      }
      int flags = from.flags(at);
      long request = requests.at(count);
      requests.writeStored(
          request, sequence, from, first + count, flagsOf(sequence, opcode, flags));
      signalIfDue(request, sequence, opcode, flags, count + 1 == waiting);
      count++;
    }
    if (count > 0 && count < waiting) {
      // Signal the last request: if the next cannot be posted, it fails once these are seen to have
      // finished.
      SendRequests.signal(requests.at(count - 1));
      signals.endRun();
    }
    return count;
  }

  private void postList(int count, WorkQueue from, long first) {
    int errno = requests.post(queuePair.pointer, count);
    if (errno == 0) {
      submitted += count;
    } else {
      int accepted = requests.accepted();
      refused(accepted, count, errno, from.id(from.at(first + accepted)));
    }
  }

  private void postSingle() {
    int at = queue.at(submitted);
    if (queue.opcode(at) != Opcodes.BIND_WINDOW) {
      block(CompletionStatus.LOCAL_OPERATION_ERROR, 0);
      return;
    }
    NativeDomain.Window window = domain.window(queue.remoteKey(at));
    long earlierKey = window == null ? 0 : Mw.KEY.get(window.pointer);
    int errno =
        window == null ? Errno.ENOENT : requests.bind(queuePair.pointer, submitted, at, window);
    if (errno != 0) {
      block(CompletionStatus.WINDOW_BIND_ERROR, errno);
      return;
    }
    queue.setNote(at, earlierKey << KEY_SHIFT);
    submitted++;
  }

  /**
   * Fails the queue pair after the driver took only part of a list, since a posted list cannot be
   * taken back.
   */
  private void refused(int accepted, int count, int errno, long refusedId) {
    submitted += accepted;
    signals.assumeRun(reported, submitted);
    blocked = true;
    // siw says ENOTCONN when the connection has ended before we heard of it.
    if (errno == Errno.ENOTCONN) {
      stopper.failed(FLUSHED, "send", 0);
    } else if (accepted == count) {
      stopper.refused("ring the doorbell", errno);
    } else {
      end(submitted, CompletionStatus.LOCAL_OPERATION_ERROR.code(), errno);
      stopper.refused("post send " + refusedId, errno);
    }
  }

  /** Fails the next request in its turn, after those that the device is working on. */
  private void block(CompletionStatus status, int errno) {
    end(submitted, status.code(), errno);
    blocked = true;
    advance();
  }

  private void end(long sequence, int status, int vendorError) {
    int at = queue.at(sequence);
    long result = (vendorError & 0xFFFFL) << VENDOR_SHIFT | (status & 0xFFL) << STATUS_SHIFT;
    queue.setNote(at, queue.note(at) | result | ENDED);
  }

  /** Completes the oldest requests for as long as they are known to have succeeded. */
  private void advance() {
    while (queue.finished() < reported) {
      int at = queue.oldest();
      long note = queue.note(at);
      boolean isReportedAlways =
          (queue.flags(at) & PostFlags.UNSIGNALLED) == 0 || signals.isAlways(queue.opcode(at));
      if ((note & ENDED) != 0 ? status(note) != 0 : isReportedAlways) {
        return;
      }
      takeOldestNote();
      context.completeSend();
    }
    int at = queue.oldest();
    if (blocked && queue.finished() < submitted) {
      mark();
    } else if (blocked && !queue.isEmpty() && isOwnFailure(queue.note(at))) {
      stopper.failed(status(queue.note(at)), "send", queue.id(at));
    }
  }

  private long takeOldestNote() {
    long note = queue.note(queue.oldest());
    queue.setNote(queue.oldest(), 0);
    return note;
  }

  /** Gives each window whose bind did not succeed its earlier key back. */
  private void restoreWindowKeys() {
    for (long sequence = submitted - 1; sequence >= queue.finished(); sequence--) {
      int at = queue.at(sequence);
      NativeDomain.Window window =
          queue.opcode(at) == Opcodes.BIND_WINDOW ? domain.window(queue.remoteKey(at)) : null;
      if (window != null) {
        Mw.KEY.set(window.pointer, queue.note(at) >>> KEY_SHIFT);
      }
    }
  }

  private static boolean isOwnFailure(long note) {
    return (note & ENDED) != 0 && status(note) != 0 && status(note) != FLUSHED;
  }

  private static int status(long note) {
    return (int) note >>> STATUS_SHIFT & 0xFF;
  }
}
