package io.verbs4j.shm;

import io.verbs4j.AsyncEvent;
import io.verbs4j.Attribute;
import io.verbs4j.CompletionStatus;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.Pages;
import io.verbs4j.soft.Region;
import io.verbs4j.soft.RemoteAccess;
import io.verbs4j.spi.DriverCounter;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;
import java.util.function.BooleanSupplier;

/**
 * Runs the requests that the peer of a connected queue pair has put in its ring. A request that
 * must wait, for a receive or for room to answer in, stays at the front of the ring.
 */
final class Responder {
  private static final int RECORDS_PER_STEP = 128;

  private final ConnectedEndpoint endpoint;
  private final Requester requester;
  private final ShmLink link;
  private final RingReader ring;
  private final QueuePairContext queues;
  private final WorkQueue receives;
  private final Payloads payloads;
  private final RemoteAccess memory;
  private final boolean reliable;
  private final ShortSends shortSends;
  private final Records.Head head = new Records.Head();
  private final PeerWaitTimer lackOfReceives;
  private final StallWaker stallWaker;
  private final BooleanSupplier step = this::progress;
  private long firstHeader;
  private int expectedOffset;
  private int answered;
  private boolean stalled;
  private boolean hidingReceives;
  private boolean stopped;

  Responder(ConnectedEndpoint endpoint, Requester requester, ShmLink link) {
    this.endpoint = endpoint;
    this.requester = requester;
    this.link = link;
    ring = link.peerRequests();
    queues = endpoint.queues();
    receives = queues.receives();
    payloads = new Payloads(receives, endpoint.receiveBuffers());
    shortSends = new ShortSends(link, queues, endpoint.receiveBuffers());
    memory = endpoint.remoteAccess();
    reliable = queues.type() == QueuePairType.RELIABLE_CONNECTED;
    lackOfReceives = new PeerWaitTimer(endpoint);
    stallWaker = StallWaker.ofWriter();
    queues.wantReceiveDoorbell(!reliable);
  }

  void stop() {
    stopped = true;
  }

  boolean awaitsReceive() {
    return stalled;
  }

  /** Drops the unreliable messages that came while no receive was posted. */
  void dropBacklog() {
    hidingReceives = true;
    ShmEndpoint.exhaust(step);
    hidingReceives = false;
  }

  boolean progress() {
    return progress(RECORDS_PER_STEP);
  }

  /** Runs up to {@code most} records. */
  boolean progress(int most) {
    long header = ring.peek();
    if (header == RingReader.EMPTY) {
      noteEmpty();
      return false;
    }
    endpoint.noteArrival();
    if (isBetweenMessages() && shortSends.receiveRuns(most)) {
      requester.expectAnswer();
      if (endpoint.isParked() && ring.peek() != RingReader.EMPTY) {
        endpoint.progressAgain();
      }
      return true;
    }
    return runRecords(header, most == 1 ? 1 : RECORDS_PER_STEP);
  }

  /** The unchecked header of the next record, or {@link RingReader#EMPTY}. */
  long glimpse() {
    long header = ring.glimpse();
    if ((header & Records.LAP_MASK) == ring.lap()) {
      return header;
    }
    noteEmpty();
    return RingReader.EMPTY;
  }

  private void noteEmpty() {
    link.requests().noteQuiet();
    if (expectedOffset != 0 && stallWaker.isDue(endpoint)) {
      stallWaker.check(endpoint, link, ring.head());
    }
  }

  /**
   * For a poller: runs only the record whose header it has just seen, and leaves the rest of the
   * work to {@link #settleFirst}.
   */
  boolean takeFirst(long header) {
    link.requests().prepareForAnswer();
    firstHeader = header;
    if (isBetweenMessages() && shortSends.receiveOne(header)) {
      endpoint.noteArrival();
      return true;
    }
    firstHeader = RingReader.EMPTY;
    return progress(1);
  }

  /**
   * Takes the acknowledgement that came with the record of {@link #takeFirst}, and tells whether
   * the program has answered it. Call in the very next step, or not at all.
   */
  boolean settleFirst() {
    if (firstHeader != RingReader.EMPTY) {
      link.requests().acknowledge(Records.acknowledged(firstHeader));
      requester.expectAnswer();
    }
    return link.requests().hasAnswered();
  }

  private boolean isBetweenMessages() {
    return reliable && !stopped && !stalled && expectedOffset == 0;
  }

  private boolean runRecords(long first, int most) {
    long header = first;
    // Do not run a waiting message whose sender has gone: the sender has reported it to its user as
    // failed.
    stopped |= stalled && link.peerIsGone();
    long firstRecord = ring.head();
    long firstAnswer = link.peerResponses().tail();
    for (int left = most;
        header != RingReader.EMPTY && !stopped && run(header);
        header = ring.peek()) {
      ring.advance(header);
      link.requests().acknowledge(Records.acknowledged(header));
      if (Records.bodyBytes(header) >= Records.PIECE_BYTES) {
        ring.release();
      }
      if (--left == 0) {
        endpoint.progressAgain();
        break;
      }
    }
    if (ring.head() == firstRecord && link.peerResponses().tail() == firstAnswer) {
      return false;
    }
    return announce();
  }

  private boolean announce() {
    ring.release();
    link.announce();
    requester.expectAnswer();
    return true;
  }

  /** Tells whether the record is done with. */
  private boolean run(long header) {
    endpoint.noteArrival();
    int kind = Records.kind(header);
    if (kind == Records.SHORT_SEND) {
      return receiveWhole(header);
    }
    if (!head.read(ring.body(), header) || (!reliable && Opcodes.fetches(kind))) {
      return rejectMalformed();
    }
    if (head.offset != expectedOffset && (reliable || head.offset != 0)) {
      return reliable ? rejectMalformed() : skipPiece();
    }
    return switch (kind) {
      case Opcodes.SEND -> receivePiece(header, 0, 0);
      case Opcodes.SEND_WITH_IMMEDIATE ->
          receivePiece(header, QueuePairContext.WITH_IMMEDIATE, head.immediate);
      case Opcodes.SEND_WITH_INVALIDATE ->
          receivePiece(header, QueuePairContext.WITH_INVALIDATE, head.key);
      case Opcodes.WRITE -> write(header, false);
      case Opcodes.WRITE_WITH_IMMEDIATE -> hasReceive() ? write(header, true) : awaitReceive();
      case Records.WRITTEN -> hasReceive() ? reportWrite(header) : awaitReceive();
      case Opcodes.READ -> read();
      case Opcodes.FETCH_AND_ADD, Opcodes.COMPARE_AND_SWAP -> update(kind);
      default -> rejectMalformed();
    };
  }

  private boolean receiveWhole(long header) {
    if (!hasReceive()) {
      return awaitReceive();
    }
    int length = Records.bodyBytes(header);
    int at = receives.oldest();
    if (length > receives.length(at)) {
      return rejectTooLong(length);
    }
    if (!payloads.scatter(at, 0, ring.body(), length)) {
      return rejectUnusableReceive();
    }
    expectedOffset = 0;
    queues.completeReceive(QueuePairContext.RECEIVE, length, Records.solicited(header), 0);
    return true;
  }

  private boolean receivePiece(long header, int flags, int immediate) {
    if (!hasReceive()) {
      return awaitReceive();
    }
    int at = receives.oldest();
    if (head.total > receives.length(at)) {
      return rejectTooLong(head.total);
    }
    if (head.lent) {
      Borrower.Outcome outcome = Borrower.copy(link.imports(), head, payloads, at);
      if (outcome == Borrower.Outcome.DECLINED) {
        link.declineLoan();
        return true;
      }
      if (outcome == Borrower.Outcome.LOCAL_FAULT) {
        return rejectUnusableReceive();
      }
    } else if (!payloads.scatter(at, head.offset, head.data, head.length)) {
      return rejectUnusableReceive();
    }
    if (passPiece()) {
      if (flags == QueuePairContext.WITH_INVALIDATE && !memory.invalidate(head.key)) {
        return failReceive(
            CompletionStatus.WINDOW_BIND_ERROR,
            CompletionStatus.REMOTE_ACCESS_ERROR,
            "the peer named a key that it may not invalidate");
      }
      queues.completeReceive(
          QueuePairContext.RECEIVE, head.total, flags | Records.solicited(header), immediate);
    }
    return true;
  }

  private boolean write(long header, boolean tookReceive) {
    int right = RemoteAccess.rightFor(Opcodes.WRITE);
    if (!serves(right)) {
      return rejectInvalid("a write, which it does not serve");
    }
    if ((head.offset == 0
            && !head.isLast()
            && !memory.allows(head.key, head.address, head.total, right))
        || !memory.write(head.key, head.address + head.offset, Pages.ALL, head.data, head.length)) {
      return (tookReceive && reliable)
          ? failReceive(
              CompletionStatus.LOCAL_ACCESS_ERROR,
              CompletionStatus.REMOTE_ACCESS_ERROR,
              describeRefusal())
          : rejectAccess();
    }
    if (!passPiece()) {
      return true;
    }
    offerDirectPath();
    return !tookReceive || reportWrite(header);
  }

  private boolean reportWrite(long header) {
    int flags = QueuePairContext.WITH_IMMEDIATE | Records.solicited(header);
    queues.completeReceive(QueuePairContext.RECEIVE_WRITE, head.total, flags, head.immediate);
    return true;
  }

  private boolean read() {
    int right = RemoteAccess.rightFor(Opcodes.READ);
    if (!serves(right)) {
      return rejectInvalid("a read, which it does not serve");
    }
    if (answered == 0 && !memory.allows(head.key, head.address, head.total, right)) {
      return rejectAccess();
    }
    for (int pieces = 0; pieces < RECORDS_PER_STEP; pieces++) {
      int piece = Math.clamp((long) head.total - answered, 0, Records.PIECE_BYTES);
      long body = link.peerResponses().claim(piece);
      if (body == RingWriter.FULL) {
        return false;
      }
      if (!memory.read(head.key, head.address + answered, Pages.ALL, body, piece)) {
        return rejectAccess();
      }
      answer(piece);
      answered += piece;
      if (answered >= head.total) {
        answered = 0;
        offerDirectPath();
        return true;
      }
    }
    endpoint.progressAgain();
    return false;
  }

  private boolean update(int opcode) {
    if (head.length != RequestWriter.ATOMIC_OPERAND_BYTES) {
      return rejectMalformed();
    }
    if (!serves(RemoteAccess.rightFor(opcode))) {
      return rejectInvalid("an atomic, which it does not serve");
    }
    long body = link.peerResponses().claim(Long.BYTES);
    if (body == RingWriter.FULL) {
      return false;
    }
    if (!memory.atomic(
        opcode, head.key, head.address, Words.get(head.data), Words.get(head.data + Long.BYTES))) {
      return memory.refusal() == RemoteAccess.Refusal.MISALIGNED
          ? rejectInvalid("a misaligned atomic")
          : rejectAccess();
    }
    Words.set(body, memory.oldValue());
    answer(Long.BYTES);
    offerDirectPath();
    return true;
  }

  private void answer(int bytes) {
    link.peerResponses().publish(Records.header(Records.RESPONSE, false, bytes, 0));
  }

  private void offerDirectPath() {
    Region region = reliable && head.total > 0 ? memory.region(head.key) : null;
    if (region != null) {
      link.exports().offer(region, endpoint.settings().servedRights());
    }
  }

  /** Moves past a piece, and tells whether it ended its message. */
  private boolean passPiece() {
    expectedOffset = head.isLast() ? 0 : head.offset + head.length;
    return head.isLast();
  }

  private boolean serves(int right) {
    return (endpoint.settings().servedRights() & right) != 0;
  }

  private boolean hasReceive() {
    if (hidingReceives || !endpoint.takeReceive()) {
      return false;
    }
    if (stalled) {
      stalled = false;
      queues.wantReceiveDoorbell(false);
      lackOfReceives.end();
    }
    return true;
  }

  private boolean awaitReceive() {
    if (!reliable) {
      return drop(DriverCounter.DROPPED_NO_RECEIVE);
    }
    if (!stalled) {
      stalled = true;
      queues.wantReceiveDoorbell(true);
      queues.count(DriverCounter.RNR_WAITS);
      link.noteStall();
    }
    int retries = link.peerRnrRetries();
    if (retries != Attribute.UNLIMITED_RNR_RETRIES
        && lackOfReceives.hasLasted(retries * endpoint.settings().rnrPauseNanos())) {
      // Only the sender fails. It sends nothing more that counts.
      stopped = true;
      link.refuse(CompletionStatus.RNR_RETRY_EXCEEDED);
    }
    return false;
  }

  /**
   * Drops an unreliable message. Its further pieces are dropped too, since they are not the ones
   * expected.
   */
  private boolean drop(DriverCounter reason) {
    queues.count(reason);
    return skipPiece();
  }

  private boolean skipPiece() {
    expectedOffset = 0;
    return true;
  }

  private boolean rejectTooLong(int length) {
    if (!reliable) {
      return drop(DriverCounter.DROPPED_TOO_LONG);
    }
    String problem =
        "a message of "
            + length
            + " bytes came for a receive of "
            + receives.length(receives.oldest());
    return failReceive(
        CompletionStatus.LOCAL_LENGTH_ERROR, CompletionStatus.REMOTE_INVALID_REQUEST, problem);
  }

  private boolean rejectUnusableReceive() {
    return failReceive(
        CompletionStatus.LOCAL_PROTECTION_ERROR,
        CompletionStatus.REMOTE_OPERATION_ERROR,
        "a receive's memory is no longer registered");
  }

  private boolean rejectAccess() {
    return reliable
        ? fail(
            AsyncEvent.Type.QUEUE_PAIR_ACCESS_ERROR,
            CompletionStatus.REMOTE_ACCESS_ERROR,
            endpoint.failure(describeRefusal()))
        : drop(DriverCounter.DROPPED_NO_ACCESS);
  }

  private boolean rejectInvalid(String request) {
    return reliable
        ? fail(
            AsyncEvent.Type.QUEUE_PAIR_REQUEST_ERROR,
            CompletionStatus.REMOTE_INVALID_REQUEST,
            endpoint.failure("the peer's request for " + request))
        : drop(DriverCounter.DROPPED_NO_ACCESS);
  }

  private boolean rejectMalformed() {
    RdmaException cause =
        new RdmaException(RdmaException.Reason.PROTOCOL_ERROR, "the peer wrote a malformed record");
    return fail(AsyncEvent.Type.QUEUE_PAIR_FATAL, CompletionStatus.REMOTE_INVALID_REQUEST, cause);
  }

  private String describeRefusal() {
    return "the peer's access to %d bytes at 0x%x with key 0x%x: %s"
        .formatted(head.total, head.address, head.key, memory.refusal());
  }

  // The peer is told last, so that by then this side shows the failure.
  private boolean fail(AsyncEvent.Type event, CompletionStatus atPeer, RdmaException cause) {
    endpoint.fail(event, cause);
    link.refuse(atPeer);
    return false;
  }

  private boolean failReceive(CompletionStatus here, CompletionStatus atPeer, String problem) {
    endpoint.failReceive(here, problem);
    link.refuse(atPeer);
    return false;
  }
}
