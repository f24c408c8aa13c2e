package io.verbs4j.link;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One end of a reliable connection: ordered records each way under flow control, a zero-copy path
 * for long messages, probes and an orderly close.
 *
 * <p>No call waits. The owner tries an operation, flushes, waits for the wire, polls and tries
 * again. The owner must poll even while it has nothing to send or receive, since the peer needs
 * credits and answers. It must also call {@link #tick} when {@link #tickNanos} says so. For one
 * thread at a time.
 */
public final class Link {
  private static final long IDLE_NANOS = 500_000_000;

  private final Wire wire;
  private final Terms own;
  private final long keepaliveNanos;
  private final Blocks blocks;
  private final CreditLedger ledger;
  private final Inbox in;
  private final ControlFrames controls;
  private final Outbox out;
  private final DeliveryTracker delivery;
  private final Reply pull = new Reply("a pull");
  private final ServedAtomics updates;
  private final MessageWriter writer;
  private final MessageReader reader;
  private final FrameDispatcher dispatcher;
  private long accepted;
  private long lastFrame;
  private long idleCheckedAt;
  private boolean finished;
  private @Nullable RdmaException failure;
  private @Nullable Throwable fault;
  private boolean inputBroken;
  private boolean aborted;
  private boolean endedHere;

  /** Posts the receives. With a keepalive time above zero, the link probes the peer by itself. */
  public Link(Wire wire, Terms own, long keepaliveNanos) {
    this.wire = wire;
    this.own = own;
    this.keepaliveNanos = keepaliveNanos;
    blocks = new Blocks(wire);
    ledger = new CreditLedger(wire, this::brokeDown);
    in = new Inbox(wire.frames(), blocks, ledger, own.windowBytes());
    RemoteRing ring = new RemoteRing(wire, ledger);
    controls = new ControlFrames(wire, ledger, ring, in);
    out = new Outbox(wire, blocks, ledger, controls, ring);
    delivery = new DeliveryTracker(ledger);
    updates = new ServedAtomics(wire, controls, out);
    dispatcher = new FrameDispatcher(wire, own, ledger, in, ring, controls, out, pull, updates);
    writer = new MessageWriter(this, out, pull);
    reader = new MessageReader(this, in, own.maxMessageBytes());
    for (int slot = 0; slot < Frames.SLOTS; slot++) {
      wire.receive(slot);
    }
  }

  /** Sends this end's first frame. The accepting end does so only once the peer's has arrived. */
  public void greet() {
    controls.sendBytes(Frames.GREETING, own.encode());
  }

  /** Whether the peer's first frame has come. */
  public boolean isGreeted() {
    return dispatcher.peer() != null;
  }

  /** The terms in the peer's first frame. */
  public Terms peer() {
    return Objects.requireNonNull(dispatcher.peer());
  }

  /** The window in effect, which is the smaller of the two ends'. */
  public int windowBytes() {
    return dispatcher.windowBytes();
  }

  /** The link's request numbers and credits, for a layer that posts requests of its own. */
  public CreditLedger ledger() {
    return ledger;
  }

  /** The link's sending half. */
  public Outbox out() {
    return out;
  }

  /** The link's receiving half, which shows the record that {@link #nextRecord} has found. */
  public Inbox in() {
    return in;
  }

  /** Sends records as messages or as a stream. */
  public MessageWriter writer() {
    return writer;
  }

  /** Receives records as messages or as a stream. */
  public MessageReader reader() {
    return reader;
  }

  /** The peer's answer to this end's offer. */
  public Reply pull() {
    return pull;
  }

  /** Atomic updates by the peer's CPU. */
  public ServedAtomics updates() {
    return updates;
  }

  /**
   * Handles the device's completions, and sends what they allow. Returns false if there were none.
   */
  public boolean poll() {
    if (!wire.poll()) {
      return false;
    }
    if (out.isChangingRing() || writer.isKeeping()) {
      settle();
    }
    if (out.hasUnsent()) {
      out.flush();
    }
    return true;
  }

  /** Whether a record has arrived. One that is malformed aborts the link. */
  public boolean nextRecord() throws RdmaException {
    try {
      return !aborted && in.next();
    } catch (RdmaException e) {
      throw abort(e);
    }
  }

  /** Drops the record that {@link #nextRecord} has found. */
  public void releaseRecord() {
    in.release();
    returnCredits();
  }

  void returnCredits() {
    if (controls.isDue()) {
      out.flush();
    }
  }

  /** Tells the peer where to write what it has offered, or to send it in records. */
  public void answerOffer(boolean granted, long address, int key) {
    control(Frames.PULL, granted ? 1 : 0, address, key, 0);
  }

  /** Asks the peer for a frame, which shows that its program runs and not only its device. */
  public void ping() {
    control(Frames.PING, 0, 0, 0, 0);
  }

  /** Sets a task to run whenever {@link #tickNanos} may have become positive. */
  public void onNeedOfTicks(Runnable task) {
    blocks.onNeedOfTicks(task);
  }

  /** How soon {@link #tick} is due; 0 if it is not. */
  public long tickNanos() {
    long probes = isAlive() ? keepaliveNanos / 4 : 0;
    boolean holds = isAlive() && (out.needsTicks() || blocks.hasUnused());
    return holds && (probes == 0 || probes > IDLE_NANOS) ? IDLE_NANOS : probes;
  }

  /** After a poll: gives back memory that is idle, and fails if the peer has stopped answering. */
  public void tick(long now) {
    if (!isAlive() || controls.hasEnded() || !isGreeted()) {
      return;
    }
    if (Long.compareUnsigned(now - idleCheckedAt, IDLE_NANOS) >= 0) {
      idleCheckedAt = now;
      blocks.giveUnused();
      out.tick();
      settle();
    }
    out.flush();
    if (keepaliveNanos > 0 && delivery.keepAlive(now, keepaliveNanos, peer())) {
      failure = ended(Reason.PEER_LOST, "the peer stopped answering", null);
      quiesce();
    }
  }

  /**
   * Records that the user has been told that everything written so far is sent. Closing must then
   * deliver it, or throw.
   */
  public void markAccepted() {
    accepted = writer.isKeeping() ? Long.MAX_VALUE : out.lastFrame();
  }

  /** A mark for all that has been accepted so far, for {@link #tryDeliver}. */
  public long accepted() {
    return accepted;
  }

  /**
   * Takes the next step towards confirming that the peer's device has everything up to a mark from
   * {@link #accepted}. The caller polls between tries.
   *
   * @return true once that is confirmed, or the connection has ended
   */
  public boolean tryDeliver(long mark) {
    long count = Math.min(mark, accepted);
    if (!takesData() || isDelivered(count)) {
      return true;
    }
    if (out.canPost() && ledger.sent() >= count && !delivery.covers(count)) {
      delivery.probe(peer());
    }
    return false;
  }

  /** Whether the peer is known to have all that has been accepted. */
  public boolean isDelivered() {
    return isDelivered(accepted);
  }

  /** Posts a request that completes only once the peer's device has all earlier ones. */
  public boolean tryProbe() {
    boolean posts = out.canPost();
    if (posts) {
      delivery.probe(peer());
    }
    return posts;
  }

  /** Tells the peer that no record follows those that have been written. */
  public void finish() {
    if (!finished) {
      finished = true;
      control(Frames.FINISH, 0, 0, 0, 0);
    }
  }

  /** Whether {@link #finish} has been called. */
  public boolean isFinished() {
    return finished;
  }

  /**
   * Sends the last frame, and tells whether the peer's device has it or never will. The caller
   * polls between tries.
   *
   * @param whole false if a message has been cut short, so that the peer must not see a clean end
   * @param note for the peer's layer
   */
  public boolean tryClose(boolean whole, byte[] note) {
    if (!isAlive() || writer.isKeeping()) {
      return !takesData();
    }
    if (!controls.hasEnded()) {
      byte[] body =
          ByteBuffer.allocate(1 + note.length).put((byte) (whole ? 1 : 0)).put(note).array();
      out.flush();
      controls.sendBytes(Frames.LAST, body);
      finished = true;
      lastFrame = ledger.sent();
      delivery.probe(peer());
    }
    return Math.max(delivery.placed(), ledger.acknowledged()) >= lastFrame;
  }

  /** Whether the peer has closed its end in good order. */
  public boolean hasPeerClosed() {
    return dispatcher.peersNote() != null;
  }

  /** The note that the peer sent as it closed. */
  public byte[] peersNote() {
    return Objects.requireNonNull(dispatcher.peersNote()).clone();
  }

  /** Whether the connection is up, as far as polling has shown. */
  public boolean isAlive() {
    return !ledger.isStopped();
  }

  /** Whether data could still arrive at the peer, as far as polling has shown. */
  public boolean takesData() {
    return isAlive() && !hasPeerClosed();
  }

  /** If the connection has ended, throws the cause. */
  public void checkAlive() throws RdmaException {
    if (!isAlive()) {
      // Throws a copy, so that the exception has the caller's stack.
      RdmaException cause = failure();
      throw new RdmaException(cause.reason(), String.valueOf(cause.getMessage()), null, cause);
    }
  }

  /** If data can no longer reach the peer, throws the cause. */
  public void checkTakesData() throws RdmaException {
    if (!takesData()) {
      checkAlive();
      throw peerClosed();
    }
  }

  /** Throws if the connection has ended before the peer was known to have all accepted data. */
  public void checkNothingLost() throws RdmaException {
    // Frames that confirm delivery may still be in the queue behind the failure.
    while (!takesData() && !isDelivered()) {
      if (!poll()) {
        RdmaException cause = isAlive() ? peerClosed() : failure();
        String problem = "data that was sent may not have arrived: " + cause.getMessage();
        throw new RdmaException(cause.reason(), problem, null, cause);
      }
    }
  }

  /** Why the connection has ended, once it has. */
  public RdmaException failure() {
    if (failure == null) {
      failure = cause();
    }
    return failure;
  }

  /** Ends the connection in both directions, dropping what is unread, and returns the cause. */
  public RdmaException abort(RdmaException cause) {
    if (!aborted) {
      failure = isAlive() || cause.reason() == Reason.PROTOCOL_ERROR ? cause : failure();
      aborted = true;
      inputBroken = true;
      quiesce();
    }
    return cause;
  }

  /** Ends the connection, after which neither device touches any memory. */
  public void quiesce() {
    stop();
    wire.disconnect();
  }

  /** Posts no more, since this end is about to end the connection. This allocates nothing. */
  public void stop() {
    endedHere |= isAlive();
    ledger.stop();
  }

  /** Called by the wire when a request has succeeded. */
  public void completed(long id) {
    ledger.completed(id);
  }

  /**
   * Called by the wire when a request has failed. This allocates nothing, so a full heap cannot
   * hide the failure.
   */
  public void failed(boolean receive) {
    // Frames that arrived before the failure may still be in the queue, behind a failed send.
    inputBroken |= receive;
    ledger.stop();
  }

  /** Called by the wire when a receive has put a frame in a slot. */
  public void received(int slot, int length) {
    try {
      if (!aborted) {
        dispatcher.take(slot, length);
      }
    } catch (RdmaException e) {
      abort(e);
    } catch (RuntimeException | Error e) {
      brokeDown(e);
    }
  }

  /**
   * Called by the wire when an error has cut a step short. The link ends, since it could go on only
   * with a gap.
   */
  public void brokeDown(Throwable cause) {
    fault = cause;
    aborted = true;
    inputBroken = true;
    quiesce();
  }

  boolean isAborted() {
    return aborted;
  }

  boolean hasPeerFinished() {
    return dispatcher.hasPeerFinished();
  }

  boolean mayBringMore() {
    return !hasPeerFinished() && !inputBroken;
  }

  private void settle() {
    if (isAlive() && !controls.hasEnded()) {
      out.settle();
      if (writer.sendKept()) {
        markAccepted();
      }
      out.flush();
    }
  }

  private void control(int kind, long first, long second, long third, long fourth) {
    controls.stage(kind, first, second, third, fourth);
    out.flush();
  }

  /**
   * Frames that reach a peer after it has begun to close are never read, and so do not count as
   * delivered.
   */
  private boolean isDelivered(long count) {
    return ledger.acknowledged() >= count || (!hasPeerClosed() && delivery.placed() >= count);
  }

  private RdmaException peerClosed() {
    return ended(Reason.DISCONNECTED, "the peer closed the channel", null);
  }

  private RdmaException ended(Reason reason, String how, @Nullable Throwable cause) {
    return new RdmaException(
        reason, "the connection with " + wire.peer() + " ended: " + how, null, cause);
  }

  private RdmaException cause() {
    if (fault != null) {
      return ended(Reason.DISCONNECTED, "this end failed on " + fault, fault);
    }
    RdmaException cause = wire.failure();
    if (cause == null || cause.reason() == Reason.DISCONNECTED) {
      if (endedHere && !hasPeerClosed()) {
        return ended(Reason.DISCONNECTED, "this end closed the channel", cause);
      }
      String what = hasPeerFinished() ? "closed the channel" : "disconnected before it had closed";
      return ended(Reason.DISCONNECTED, "the peer " + what, cause);
    }
    return cause;
  }
}
