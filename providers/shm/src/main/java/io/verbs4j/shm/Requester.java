package io.verbs4j.shm;

import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.linux.Pages;
import io.verbs4j.soft.Buffers;
import io.verbs4j.soft.Region;
import io.verbs4j.soft.RemoteAccess;
import io.verbs4j.spi.DriverCounter;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs the send queue of a connected queue pair. A request in the ring has finished once the peer
 * has consumed it, so the ring's own position is the acknowledgement.
 */
final class Requester {
  /** How many polls to wait for an answer, which carries the acknowledgement at no extra cost. */
  private static final int PATIENT_POLLS = 512;

  /** Up to this size, following a send through the ring beats waiting for it to finish. */
  private static final int RING_WRITE_BYTES = 256;

  /** Up to this size, one record beats a direct copy and a record. */
  private static final int RING_IMMEDIATE_BYTES = 4096;

  private static final int DIRECT_PIECES_PER_STEP = 4;
  private static final int RING_BYTES_PER_STEP = 1 << 20;
  private static final Set<CompletionStatus> REFUSALS =
      EnumSet.of(
          CompletionStatus.REMOTE_INVALID_REQUEST,
          CompletionStatus.REMOTE_ACCESS_ERROR,
          CompletionStatus.REMOTE_OPERATION_ERROR,
          CompletionStatus.RNR_RETRY_EXCEEDED);

  private final ConnectedEndpoint endpoint;
  private final QueuePairContext queues;
  private final WorkQueue sends;
  private final boolean reliable;
  private final Payloads payloads;
  private final RequestWriter writer;
  private final ResponseReader reader;
  private final DirectPath direct;
  private final PeerWaitTimer silence;
  private final AckTimer ackTimer;
  private final StallWaker stallWaker;
  // Set once the peer is ready for our requests.
  private @Nullable ShmLink link;

  // The link, while a send needs only to be written: all earlier sends have started, the timer is
  // running, and polls are sure to follow. Otherwise null.
  private @Nullable ShmLink clearLink;
  private boolean running;
  private long next;
  private long lastSend = -1;
  private long consumedSeen;
  private int fetches;
  private int directPieces;
  private boolean placed;
  // The reactor clears this without the lock; at worst that is seen one tick late.
  private int patience;

  Requester(ConnectedEndpoint endpoint, QueuePairContext queues, Buffers buffers) {
    this.endpoint = endpoint;
    this.queues = queues;
    sends = queues.sends();
    reliable = queues.type() == QueuePairType.RELIABLE_CONNECTED;
    payloads = new Payloads(sends, buffers);
    writer = new RequestWriter(sends, payloads, reliable ? new Lender(endpoint, sends) : null);
    reader = new ResponseReader(sends, payloads);
    direct = new DirectPath(sends, payloads);
    silence = new PeerWaitTimer(endpoint);
    stallWaker = StallWaker.ofReader();
    ackTimer = new AckTimer(endpoint, this::blockWay, this::giveUpOnFrozenPeer);
  }

  void entered(QueuePairState state) {
    setRunning(state == QueuePairState.READY_TO_SEND);
    next = Math.max(next, sends.finished());
    noteIfDrained();
  }

  void stop() {
    link = null;
    setRunning(false);
    next = sends.posted();
    fetches = 0;
    forgetPartialWork();
    reader.restart();
    silence.end();
    ackTimer.stop();
  }

  void expectAnswer() {
    patience = PATIENT_POLLS;
  }

  void hurry() {
    patience = 0;
  }

  boolean hasRoomToSpare() {
    return 2 * sends.size() < sends.depth();
  }

  /** As {@link #progress}, for a thread that will poll again. */
  boolean poll() {
    if (sends.isEmpty()) {
      return false;
    }
    ShmLink open = clearLink;
    if (open == null || fetches > 0) {
      return progress();
    }
    // All is in the ring, and waits only to be acknowledged.
    if (patience > 0 && open.requests().consumed() == consumedSeen) {
      patience--;
      return false;
    }
    return finishAcknowledged(open.requests());
  }

  private boolean finishAcknowledged(RingWriter ring) {
    if (finishConsumed(ring.consumed(), true)) {
      return true;
    }
    consumedSeen = ring.consumed();
    if (patience > 0) {
      return false;
    }
    ring.refresh();
    return finishConsumed(ring.consumed(), true) || progress();
  }

  boolean progress() {
    if (sends.isEmpty()) {
      return false;
    }
    ShmLink open = link;
    boolean worked = open != null && reliable && reap(open);
    if (next < sends.posted()) {
      worked |= transmit();
    }
    if (!running) {
      noteIfDrained();
    }
    return worked;
  }

  /** Starts a plain send, if it fits in a record and nothing is in its way. */
  boolean startSend(int flags, long data, int length) {
    ShmLink open = clearLink;
    if (open == null
        || !isShortAndPlain(flags, length)
        || !open.requests().write(shortHeader(open, length), data, length)) {
      return false;
    }
    noteShortSend(open);
    return true;
  }

  /** Starts a plain send of inline bytes, if it fits in a record and nothing is in its way. */
  boolean startSend(int flags, byte[] data, int offset, int length) {
    ShmLink open = clearLink;
    if (open == null || !isShortAndPlain(flags, length)) {
      return false;
    }
    long body = open.requests().claim(length);
    if (body == RingWriter.FULL) {
      return false;
    }
    Words.copy(data, offset, body, length);
    open.requests().publish(shortHeader(open, length));
    noteShortSend(open);
    return true;
  }

  /**
   * Starts a plain send from borrowed memory. If that memory has gone, this declines, and the
   * general path fails the send.
   */
  boolean startSend(int flags, MemorySegment data, long offset, int length) {
    ShmLink open = clearLink;
    if (open == null || !isShortAndPlain(flags, length)) {
      return false;
    }
    long body = open.requests().claim(length);
    if (body == RingWriter.FULL || !Region.copy(data, offset, Pages.ALL, body, length, true)) {
      return false;
    }
    open.requests().publish(shortHeader(open, length));
    noteShortSend(open);
    return true;
  }

  /** Runs a write or a read, if that takes one direct copy and no waiting. */
  boolean copyAtOnce(int opcode, long data, int length, long address, int key) {
    ShmLink open = link;
    if (open == null
        || !running
        || !sends.isEmpty()
        || (opcode == Opcodes.READ && endpoint.settings().initiatorDepth() == 0)
        || !DirectPath.copyWhole(open.imports(), opcode, data, length, address, key)) {
      return false;
    }
    next++;
    return true;
  }

  /**
   * Enables the fast path for the next post, if possible, after a post has taken the general path.
   */
  void clearWay() {
    boolean clear =
        reliable
            && running
            && next == sends.posted()
            && ackTimer.isWatching()
            && !endpoint.isParked();
    clearLink = clear ? link : null;
    if (next < sends.posted()) {
      endpoint.expectMoreWork();
    }
  }

  /** Sends the next post the general way. */
  void blockWay() {
    clearLink = null;
  }

  private static boolean isShortAndPlain(int flags, int length) {
    return (flags & ~PostFlags.UNSIGNALLED) == 0 && length <= Records.PIECE_BYTES;
  }

  private static long shortHeader(ShmLink open, int length) {
    return Records.header(Records.SHORT_SEND, false, length, open.peerRequests().head());
  }

  private void noteShortSend(ShmLink open) {
    long sequence = next++;
    sends.setNote(sends.at(sequence), open.requests().tail());
    lastSend = sequence;
    open.announceAwake();
  }

  /** Starts what it can of the requests that are waiting, and tells whether anything moved. */
  boolean transmit() {
    ShmLink open = link != null ? link : meetPeer();
    long firstRequest = next;
    long firstByte = open == null ? 0 : open.requests().tail();
    directPieces = 0;
    while (next < sends.posted() && (running || isUnderWay()) && start(open, sends.at(next))) {
      if (directPieces >= DIRECT_PIECES_PER_STEP
          || (open != null && open.requests().tail() - firstByte > RING_BYTES_PER_STEP)) {
        endpoint.progressAgain();
        break;
      }
    }
    boolean wrote = open != null && open.requests().tail() != firstByte;
    if (open != null && wrote) {
      open.announce();
      if (reliable && link != null) {
        ackTimer.watch(open);
      }
    }
    return wrote || next != firstRequest || directPieces > 0;
  }

  /**
   * Checks on the peer after a post that no poll may follow, since a peer that has already failed
   * will not ring again.
   */
  void checkUnprompted() {
    if (link != null && (link.peerIsGone() || link.peerFault() != 0)) {
      endpoint.progressAgain();
    } else if (link != null && reliable && !sends.isEmpty()) {
      nudge(link);
    }
  }

  /** Reports what the peer has finished, and leaves any fault to the flush that follows. */
  void reportFinished() {
    if (link != null && reliable) {
      link.requests().refresh();
      finishAnswered(link);
    }
  }

  private boolean reap(ShmLink open) {
    boolean worked = finishAnswered(open);
    if (worked || (sends.finished() == next && !writer.isUnderWay())) {
      return worked;
    }
    if (patience > 0) {
      patience--;
      return false;
    }
    // Read in this order, so that a fault belongs to the oldest request that is left.
    long fault = open.peerFault();
    boolean gone = open.peerIsGone();
    open.requests().refresh();
    if (finishAnswered(open) || failIfRefused(fault) || (gone && giveUpIfUnanswered())) {
      return true;
    }
    if (!gone) {
      nudge(open);
    }
    return false;
  }

  private void nudge(ShmLink open) {
    if (stallWaker.isDue(endpoint) && !open.peerAwaitsReceive()) {
      stallWaker.check(endpoint, open, open.peerProgress());
    }
  }

  private boolean finishAnswered(ShmLink open) {
    if (writer.settleLoan(open, next)) {
      sends.setNote(sends.at(next++), open.requests().tail());
    }
    if (fetches == 0) {
      return finishConsumed(open.requests().consumed(), false);
    }
    long first = sends.finished();
    while (sends.finished() < next) {
      int at = sends.oldest();
      if (Opcodes.fetches(sends.opcode(at))) {
        if (!reader.read(open.responses(), at)) {
          break;
        }
        fetches--;
      } else if (sends.note(at) > open.requests().consumed()) {
        break;
      }
      queues.completeSend();
    }
    if (open.responses().release()) {
      open.announce();
      return true;
    }
    return sends.finished() != first;
  }

  /** Completes the requests that the peer has passed, of which none may be a read or an atomic. */
  private boolean finishConsumed(long consumed, boolean mayStop) {
    if (isOldest() || sends.note(sends.oldest()) > consumed) {
      return false;
    }
    // The requests' ends in the ring rise with their numbers, so a binary search finds the first
    // that is not consumed.
    long end = sends.finished() + 1;
    for (long limit = next; end < limit; ) {
      long middle = (end + limit) >>> 1;
      if (sends.note(sends.at(middle)) <= consumed) {
        end = middle + 1;
      } else {
        limit = middle;
      }
    }
    queues.completeSends((int) (end - sends.finished()), mayStop);
    return true;
  }

  private boolean failIfRefused(long fault) {
    CompletionStatus local = reader.fault();
    if (local != null) {
      fail(local, "the answer to a read or atomic could not be stored");
    } else if (fault != 0) {
      fail(refusal(fault), "the peer refused a request");
    }
    return local != null || fault != 0;
  }

  private static CompletionStatus refusal(long code) {
    return REFUSALS.stream()
        .filter(status -> status.code() == code)
        .findAny()
        .orElse(CompletionStatus.BAD_RESPONSE);
  }

  /** Moves the next request on by one step, and tells whether it could. */
  private boolean start(@Nullable ShmLink open, int at) {
    int opcode = sends.opcode(at);
    if (opcode == Opcodes.BIND_WINDOW || opcode == Opcodes.LOCAL_INVALIDATE) {
      return isOldest() && changeWindow(at);
    }
    if (open == null) {
      return giveUpOnNext(at);
    }
    if (fetches > 0 && (sends.flags(at) & PostFlags.FENCE) != 0) {
      return false;
    }
    if (Opcodes.isSend(opcode)) {
      lastSend = next;
      return write(open, at, opcode);
    }
    if (Opcodes.fetches(opcode) && fetches >= endpoint.settings().initiatorDepth()) {
      return fetches == 0
          && failNext(CompletionStatus.LOCAL_OPERATION_ERROR, "its initiator depth is 0");
    }
    Imports.Mapping mapping =
        placed || writer.isUnderWay() ? null : directMapping(open, at, opcode);
    if (mapping == null) {
      direct.restart();
      return write(open, at, opcode);
    }
    // A direct copy must not overtake a request that could still wait or fail.
    return isOldest() && copy(open, mapping, at, opcode);
  }

  private Imports.@Nullable Mapping directMapping(ShmLink open, int at, int opcode) {
    int length = sends.length(at);
    boolean ringIsQuicker =
        opcode == Opcodes.WRITE_WITH_IMMEDIATE
            ? length <= RING_IMMEDIATE_BYTES
            : opcode == Opcodes.WRITE && length <= RING_WRITE_BYTES && lastSend >= sends.finished();
    return ringIsQuicker || length == 0
        ? null
        : open.imports()
            .find(
                sends.remoteKey(at),
                sends.remoteAddress(at),
                length,
                RemoteAccess.rightFor(opcode));
  }

  private boolean copy(ShmLink open, Imports.Mapping mapping, int at, int opcode) {
    switch (direct.step(next, open.imports(), mapping)) {
      case PARTIAL -> directPieces++;
      case DONE -> {
        direct.restart();
        placed = opcode == Opcodes.WRITE_WITH_IMMEDIATE;
        if (!placed) {
          finishNext();
        }
      }
      case REFUSED -> {
        direct.restart();
        return write(open, at, opcode);
      }
      case LOCAL_FAULT -> failUnusableBuffer();
      case IN_DOUBT ->
          fail(CompletionStatus.REMOTE_ABORT, "the peer took its memory back during an atomic");
    }
    return true;
  }

  private boolean write(ShmLink open, int at, int opcode) {
    RequestWriter.Outcome outcome = writer.step(open, next, at, placed ? Records.WRITTEN : opcode);
    if (outcome == RequestWriter.Outcome.FULL) {
      return !reliable && giveUpOnNext(at);
    }
    if (outcome == RequestWriter.Outcome.LOCAL_FAULT) {
      return failUnusableBuffer();
    }
    if (!reliable) {
      silence.end();
    }
    if (outcome == RequestWriter.Outcome.DONE) {
      placed = false;
      if (reliable) {
        sends.setNote(at, open.requests().tail());
        fetches += Opcodes.fetches(opcode) ? 1 : 0;
        next++;
      } else {
        finishNext();
      }
    }
    return true;
  }

  private boolean changeWindow(int at) {
    if (endpoint.runWindowRequest(at)) {
      finishNext();
    } else {
      fail(CompletionStatus.WINDOW_BIND_ERROR, "a window could not be bound or invalidated");
    }
    return true;
  }

  private @Nullable ShmLink meetPeer() {
    link = running ? endpoint.linkToReadyPeer() : null;
    if (link != null) {
      silence.end();
    }
    return link;
  }

  private void setRunning(boolean value) {
    running = value;
    blockWay();
  }

  private boolean giveUpOnNext(int at) {
    if (!endpoint.sendBuffers().areUsable(at, false)) {
      return failUnusableBuffer();
    }
    if (reliable) {
      return giveUpIfUnanswered();
    }
    if (!endpoint.peerIsGone() && !silence.hasLasted(PeerWaitTimer.UNRELIABLE_NANOS)) {
      return false;
    }
    queues.count(DriverCounter.DROPPED_UNDELIVERABLE);
    forgetPartialWork();
    finishNext();
    return true;
  }

  // As on a NIC, giving up takes the retry time, during which a disconnect can still turn the
  // failure into a flush.
  private boolean giveUpIfUnanswered() {
    long limit = endpoint.settings().retryNanos();
    if (limit == 0 || !silence.hasLasted(limit)) {
      return false;
    }
    fail(
        CompletionStatus.RETRY_EXCEEDED,
        "the peer's queue pair is gone, or was never ready for this one");
    return true;
  }

  private void giveUpOnFrozenPeer() {
    reportFinished();
    if (!sends.isEmpty()) {
      fail(CompletionStatus.RETRY_EXCEEDED, "the peer's process has stopped taking requests");
    }
  }

  private boolean failUnusableBuffer() {
    return failNext(
        CompletionStatus.LOCAL_PROTECTION_ERROR, "a buffer's memory is no longer registered");
  }

  /** Fails the next request once those before it have finished. */
  private boolean failNext(CompletionStatus status, String problem) {
    if (!isOldest()) {
      return false;
    }
    fail(status, problem);
    return true;
  }

  private void fail(CompletionStatus status, String problem) {
    endpoint.failSend(status, problem);
    setRunning(false);
    next = sends.posted();
    forgetPartialWork();
  }

  private void finishNext() {
    next++;
    queues.completeSend();
  }

  private void forgetPartialWork() {
    placed = false;
    writer.restart();
    direct.restart();
  }

  private void noteIfDrained() {
    if (isOldest() && !isUnderWay()) {
      endpoint.noteDrained();
    }
  }

  private boolean isOldest() {
    return sends.finished() == next;
  }

  private boolean isUnderWay() {
    return placed || writer.isUnderWay() || direct.isUnderWay();
  }
}
