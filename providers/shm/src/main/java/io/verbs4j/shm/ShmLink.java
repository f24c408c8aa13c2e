package io.verbs4j.shm;

import io.verbs4j.CompletionStatus;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.linux.Pages;
import io.verbs4j.spi.HeldLock;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What joins two queue pairs: a shared mapping with a {@link Layout}, and a socket that wakes a
 * sleeper, passes descriptors and reports a dead peer. Guarded by the queue lock of its endpoint,
 * or by the control lock until it has one.
 */
final class ShmLink implements PeerSocket.LinkHandler {
  static final long READY = 1;
  private static final long CLOSED = 2;
  private static final int LEAST_TRIMMED_BYTES = 8 << 10;

  private final RingWriter requests;
  private final RingReader responses;
  private final RingReader peerRequests;
  private final RingWriter peerResponses;
  private final Imports imports;
  private final Exports exports;
  private final long start;
  private final long ownSide;
  private final long peerSide;
  private final Doorbell doorbell;
  private final PeerSocket socket;
  private @Nullable ShmEndpoint endpoint;
  private long writtenAtTrim;
  private boolean ownsSocket;
  private boolean ended;
  private boolean closed;

  /** Which side of the memory is ours, and which the peer's. */
  enum Role {
    CALLER(0, 1),
    CALLED(1, 0),
    /** A queue pair that is connected to itself. */
    LOOP(0, 0);

    private final long own;
    private final long peer;

    Role(int own, int peer) {
      this.own = (long) own * Layout.SIDE_BYTES;
      this.peer = (long) peer * Layout.SIDE_BYTES;
    }
  }

  ShmLink(MemoryFile file, Role role, PeerSocket socket) throws ErrnoException {
    this.socket = socket;
    start = Pages.map(file, bytes(), 1, true);
    ownSide = start + role.own;
    peerSide = start + role.peer;
    requests =
        new RingWriter(
            ownSide + Layout.REQUESTS, Layout.REQUEST_BYTES, peerSide + Layout.REQUESTS_CONSUMED);
    peerRequests =
        new RingReader(
            peerSide + Layout.REQUESTS, Layout.REQUEST_BYTES, ownSide + Layout.REQUESTS_CONSUMED);
    peerResponses =
        new RingWriter(
            ownSide + Layout.RESPONSES,
            Layout.RESPONSE_BYTES,
            peerSide + Layout.RESPONSES_CONSUMED);
    responses =
        new RingReader(
            peerSide + Layout.RESPONSES,
            Layout.RESPONSE_BYTES,
            ownSide + Layout.RESPONSES_CONSUMED);
    doorbell = new Doorbell(ownSide, peerSide);
    imports = new Imports(new AccessGate(peerSide, ownSide));
    exports = new Exports(new AccessGate(ownSide, peerSide), socket);
  }

  /** Makes the memory for a link, and passes it to the peer with the first message. */
  static ShmLink call(PeerSocket socket, Message first, Role role) throws ErrnoException {
    try (MemoryFile file = MemoryFile.createSealed("verbs4j-link", bytes())) {
      ShmLink link = new ShmLink(file, role, socket);
      // If this fails the peer has gone or refused us, which the socket is about to report.
      socket.send(first, file);
      return link;
    }
  }

  /** The ring that carries this side's requests. */
  RingWriter requests() {
    return requests;
  }

  /** The ring that carries the answers to this side's reads and atomics. */
  RingReader responses() {
    return responses;
  }

  /** The ring that carries the peer's requests. */
  RingReader peerRequests() {
    return peerRequests;
  }

  /** The ring that carries the answers to the peer's reads and atomics. */
  RingWriter peerResponses() {
    return peerResponses;
  }

  /** Ends the peer's direct access to this side's regions. */
  void revokeExports() {
    exports.revokeAll();
  }

  /** See {@link Exports#bytesServed}. */
  long bytesServedDirectly(boolean read) {
    return exports.bytesServed(read);
  }

  /** This side's regions that the peer may map. */
  Exports exports() {
    return exports;
  }

  /** The peer's regions that this side has mapped. */
  Imports imports() {
    return imports;
  }

  private static long bytes() {
    return Pages.roundUp(2L * Layout.SIDE_BYTES);
  }

  /**
   * Routes the socket's traffic to an endpoint. With {@code withSocket}, the socket closes with the
   * link.
   */
  void attachTo(ShmEndpoint owner, boolean withSocket) {
    endpoint = owner;
    ownsSocket = withSocket;
    socket.handleLinkWith(this);
  }

  /** Tells the peer that it may send, starting with this sequence number. */
  void open(int expectedSequence) {
    Words.set(ownSide + Layout.EXPECTED_SEQUENCE, expectedSequence);
    Words.setRelease(ownSide + Layout.STATE, READY);
    announce();
  }

  boolean peerExpects(int sequence) {
    return !ended
        && Words.getAcquire(peerSide + Layout.STATE) == READY
        && Words.get(peerSide + Layout.EXPECTED_SEQUENCE) == sequence;
  }

  boolean peerIsGone() {
    return ended || Words.getAcquire(peerSide + Layout.STATE) == CLOSED;
  }

  /** How much this end has written to its rings. */
  long written() {
    return requests.tail() + peerResponses.tail();
  }

  boolean isWorthTrimming() {
    return !peerIsGone() && written() - writtenAtTrim >= LEAST_TRIMMED_BYTES;
  }

  /**
   * Gives back the pages of the rings that this end writes, unless the peer has yet to read some.
   * Even small messages come to touch every page.
   */
  void trim() {
    if (requests.trim() && peerResponses.trim()) {
      writtenAtTrim = written();
    }
  }

  /** Publishes this end's RNR retry count, since the peer times the wait for a receive. */
  void setRnrRetries(int count) {
    Words.setRelease(ownSide + Layout.RNR_RETRIES, count);
  }

  int peerRnrRetries() {
    return (int) Words.getAcquire(peerSide + Layout.RNR_RETRIES) & 7;
  }

  /** Tells the peer that its next request has been seen, and waits for a receive. */
  void noteStall() {
    Words.setRelease(ownSide + Layout.STALLED_BEYOND, peerRequests.head() + 1);
  }

  boolean peerAwaitsReceive() {
    return Words.getAcquire(peerSide + Layout.STALLED_BEYOND) > requests.consumed();
  }

  /** Tells the peer that nothing was taken of the loan in its next record. */
  void declineLoan() {
    Words.setRelease(ownSide + Layout.LOAN_DECLINED, peerRequests.head() + Records.LOAN_SIZE);
  }

  boolean peerDeclinedLoan(long endOfRecord) {
    return Words.getAcquire(peerSide + Layout.LOAN_DECLINED) == endOfRecord;
  }

  /** Fails the peer's first request that has not been consumed. */
  void refuse(CompletionStatus status) {
    peerRequests.release();
    Words.setRelease(ownSide + Layout.FAULT, status.code());
    announce();
  }

  /** The status code that the peer has refused a request with, or 0. */
  long peerFault() {
    return Words.getAcquire(peerSide + Layout.FAULT);
  }

  /** Rings the peer if it sleeps. Call after publishing anything that it may be waiting for. */
  void announce() {
    if (doorbell.check()) {
      socket.ring();
    } else if (endpoint == null || endpoint.isParked()) {
      confirmAnnouncement();
    }
  }

  /**
   * As {@link #announce}, from a queue pair that is awake, and so will call {@link
   * #confirmAnnouncement} when idle.
   */
  void announceAwake() {
    if (doorbell.check()) {
      socket.ring();
    }
  }

  /** Makes the {@link Doorbell#recheck} that {@link #announce} owes. Call when idle. */
  void confirmAnnouncement() {
    if (doorbell.recheck()) {
      socket.ring();
    }
  }

  /** Wakes the peer's reactor, whether or not it has asked for that. */
  void ring() {
    socket.ring();
  }

  boolean peerIsAwake() {
    return doorbell.peerIsAwake();
  }

  /** A number that grows whenever the peer is seen to take a request, or to answer one. */
  long peerProgress() {
    return requests.consumed() + responses.head();
  }

  void sleep() {
    doorbell.sleep();
    confirmAnnouncement();
  }

  void wake() {
    doorbell.wake();
  }

  /**
   * Closes this second view of a link from a queue pair to itself, and routes its socket to the
   * first view.
   */
  void closeButPassTrafficTo(ShmLink loop) {
    closed = true;
    Pages.unmap(start, bytes());
    socket.handleLinkWith(loop);
  }

  /** Unmaps the link, so no step that uses it may be under way. Closing twice is harmless. */
  void close() {
    if (closed) {
      return;
    }
    closed = true;
    exports.revokeAll();
    peerRequests.release();
    Words.setRelease(ownSide + Layout.STATE, CLOSED);
    announce();
    confirmAnnouncement();
    imports.dropAll();
    Pages.unmap(start, bytes());
    if (ownsSocket) {
      socket.close();
    }
  }

  @Override
  public void rang() {
    Objects.requireNonNull(endpoint).serve();
  }

  @Override
  public void granted(ByteBuffer terms, MemoryFile file) {
    HeldLock held = Objects.requireNonNull(endpoint).queues().lock().acquire();
    try {
      if (!closed) {
        imports.add(Imports.Terms.read(terms), file);
      }
    } finally {
      held.release();
    }
  }

  @Override
  public void revoked() {
    HeldLock held = Objects.requireNonNull(endpoint).queues().lock().acquire();
    try {
      if (!closed) {
        imports.dropRevoked();
      }
    } finally {
      held.release();
    }
  }

  @Override
  public void ended() {
    ShmEndpoint owner = Objects.requireNonNull(endpoint);
    HeldLock held = owner.queues().lock().acquire();
    try {
      if (!closed && !ended) {
        ended = true;
        imports.dropAll();
        owner.linkEnded(this);
      }
    } finally {
      held.release();
    }
  }
}
