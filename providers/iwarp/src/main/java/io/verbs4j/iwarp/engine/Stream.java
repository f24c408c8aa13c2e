package io.verbs4j.iwarp.engine;

import io.verbs4j.AsyncEvent;
import io.verbs4j.Attribute;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.iwarp.wire.Framing;
import io.verbs4j.iwarp.wire.Messages;
import io.verbs4j.iwarp.wire.Note;
import io.verbs4j.iwarp.wire.Ready;
import io.verbs4j.iwarp.wire.Segment;
import io.verbs4j.iwarp.wire.Terminate;
import io.verbs4j.iwarp.wire.TerminateCode;
import io.verbs4j.soft.Counters;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.spi.DriverCounter;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One connection after its handshake, joined to a queue pair, whose lock guards it.
 *
 * <p>Its driver reads into {@link #room}, calls {@link #advance}, writes what {@link #output} gives
 * and then lets it {@link #rest}. When it ends by itself it fails the queue pair, which must then
 * {@link #close} it. Times are those of {@link System#nanoTime}.
 */
public final class Stream {
  /** Returned by {@link #nanosToDeadline} when no timer is running. */
  public static final long NO_DEADLINE = Long.MAX_VALUE;

  private final Endpoint endpoint;
  private final Counters<Counter> counters;
  private final Agreement agreement;
  private final FrameReader reader;
  private final FrameWriter writer;
  private final int frameBytesForVerbs4j;
  private final BlockedRequests blockedRequests = new BlockedRequests();
  private final Requester requester;
  private final Responses responses;
  private final Responder responder;
  private final Liveness liveness;
  private final Countdown receiveWait;
  private final long firstSendTime;
  private @Nullable ReadyResender readyResender;
  private int messagesPlaced;
  private boolean heardFromPeer;
  private boolean maySend;
  private boolean respondsNext;
  private boolean outputWasRefused;
  private boolean inputEnded;
  private @Nullable String inputProblem;
  private @Nullable RdmaException failure;
  private boolean leased;
  private boolean closed;

  /** Starts a stream, with the ready message if this end owes one. */
  public Stream(
      Endpoint endpoint,
      Agreement agreement,
      StreamLimits terms,
      Counters<Counter> counters,
      long now) {
    this.endpoint = endpoint;
    this.agreement = agreement;
    this.counters = counters;
    reader = new FrameReader(new Framing(agreement.crc(), agreement.markersIn()));
    writer =
        new FrameWriter(
            new Framing(agreement.crc(), agreement.markersOut()), terms.sureFrameBytes());
    frameBytesForVerbs4j = terms.frameBytes();
    requester = new Requester(endpoint, writer, Note.hello(terms.keepalive()));
    int depth = endpoint.settings().attributes().getOrDefault(Attribute.RESPONDER_RESOURCES, 0);
    // Even a queue pair that serves no reads answers an empty one, which may be the ready message.
    responses = new Responses(endpoint.remoteAccess(), writer, Math.max(1, depth));
    responder = new Responder(endpoint, responses);
    boolean mayRead = endpoint.settings().initiatorDepth() > 0;
    liveness = new Liveness(requester, agreement.initiator(), mayRead, terms.keepalive(), now);
    receiveWait = new Countdown(terms.receiveWait());
    firstSendTime = now + terms.firstSendWait().toNanos();
    maySend = agreement.initiator();
    if (maySend && agreement.ready() != null && writer.hasRoom()) {
      requester.announce(agreement.ready());
      readyResender = agreement.ready() == Ready.WRITE ? new ReadyResender(requester, now) : null;
    }
    // A ready message that is a write is the hello.
    if (maySend && agreement.ready() != Ready.WRITE) {
      requester.sayHello();
    }
  }

  /** The only frame of a stream that the initiator gives up before it starts. */
  public static ByteBuffer refusal(Agreement agreement, TerminateCode code) {
    FrameWriter writer = new FrameWriter(new Framing(agreement.crc(), agreement.markersOut()), 0);
    writer.add(Terminate.of(code));
    return writer.close();
  }

  /** Whether the stream can take bytes now. */
  public boolean wantsInput() {
    return !closed && !inputEnded && !reader.isHeldUp();
  }

  /** The buffer for the peer's next bytes. Call only if {@link #wantsInput}. */
  public ByteBuffer room() {
    return reader.room();
  }

  /** Notes that this many bytes were put in the {@link #room}. */
  public void received(int bytes, long now) {
    reader.add(bytes);
    liveness.received(now);
  }

  /**
   * Notes that no more bytes will come. {@code problem} is null if the peer closed in good order.
   */
  public void endInput(@Nullable String problem) {
    inputEnded = true;
    inputProblem = problem;
  }

  /** Acts on what has arrived and on the time, and tells whether any segment was taken. */
  public boolean advance(long now) {
    if (closed) {
      return false;
    }
    try {
      boolean worked = takeBlocked(now);
      worked |= takeArrived(now);
      checkTime(now);
      if (inputEnded && blockedRequests.isEmpty()) {
        finish(now);
      }
      return worked;
    } catch (Fault fault) {
      abort(fault);
      return true;
    }
  }

  /** Whether {@link #output} has bytes, or requests to run. */
  public boolean wantsOutput() {
    return !closed && !inputEnded && (!writer.isEmpty() || canFrame());
  }

  /** The bytes to send next, or null if there are none. */
  public @Nullable ByteBuffer output() {
    if (!wantsOutput()) {
      return null;
    }
    try {
      if (writer.isEmpty()) {
        frame();
      }
      return writer.isEmpty() ? null : writer.unsent();
    } catch (Fault fault) {
      abort(fault);
      return null;
    }
  }

  /** Notes that TCP has taken this many bytes of the {@link #output}. */
  public void sent(int bytes, long now) {
    if (outputWasRefused && bytes > 0) {
      // Room in a full buffer shows that the peer is reading, even if a probe is stuck behind.
      liveness.heard(now);
    }
    liveness.sent(now);
    writer.markSent(bytes);
    outputWasRefused = !writer.isEmpty();
    requester.retire();
  }

  /** Gives back the buffers that the stream does not need until its next step. */
  public void rest() {
    blockedRequests.rest();
    if (!leased) {
      reader.rest();
      writer.rest();
    }
  }

  /**
   * Sets whether the stream is being polled. While it is, it may keep its buffers, which spares
   * each step borrowing them.
   */
  public void setPolled(boolean polled) {
    if (polled && !leased && !closed) {
      leased = ChunkPool.tryLease();
    } else if (!polled && leased) {
      leased = false;
      ChunkPool.endLease();
    }
  }

  /** How long it is until {@link #advance} must be called, or {@link #NO_DEADLINE}. */
  public long nanosToDeadline(long now) {
    long nanos = inputEnded ? NO_DEADLINE : liveness.nanosToDeadline(now);
    if (!blockedRequests.isEmpty()) {
      nanos = Math.min(nanos, receiveWait.due() - now);
    }
    if (readyResender != null && !inputEnded) {
      nanos = Math.min(nanos, readyResender.nanosToDeadline(now));
    }
    return holdsFirstSend() ? Math.min(nanos, firstSendTime - now) : nanos;
  }

  /** Whether the stream is waiting for a receive to be posted. */
  public boolean awaitsReceive() {
    return !blockedRequests.isEmpty();
  }

  /** Whether the peer has sent a message other than Terminate, and so is ready to receive. */
  public boolean hasHeardFromPeer() {
    return heardFromPeer;
  }

  /** Why the stream ended; null while it is open, or if one of the ends closed it in good order. */
  public @Nullable RdmaException failure() {
    return failure;
  }

  /** Records an outside cause for which the stream is about to be closed. */
  public void breakDown(RdmaException cause) {
    if (failure == null) {
      failure = cause;
    }
  }

  /** The first request that the peer is not known to have placed. */
  public long confirmed() {
    return requester.confirmed();
  }

  /** The request after the last one that completed merely because TCP took it. */
  public long completed() {
    return requester.completed();
  }

  /**
   * Whether the peer's confirmations are final: the stream has failed, or the peer has said
   * goodbye.
   */
  public boolean hasLastWord() {
    return failure != null || liveness.peerSaidGoodbye();
  }

  /** Asks the peer to confirm the requests so far; false if this peer cannot be asked. */
  public boolean askForConfirmation() {
    if (liveness.canProbe()) {
      requester.probe();
    }
    return liveness.canProbe();
  }

  /** How long the stream's socket is to be kept, if the stream is closed now. */
  public Linger linger(Duration patience, long now) {
    return liveness.linger(patience, now);
  }

  /** Stops the stream, and returns the bytes that the peer is still to get. */
  public ByteBuffer close() {
    setPolled(false);
    if (!closed && failure == null && !inputEnded && liveness.owesGoodbye(heardFromPeer)) {
      requester.sayGoodbye(messagesPlaced);
    }
    closed = true;
    reader.close();
    blockedRequests.close();
    return writer.close();
  }

  private boolean takeBlocked(long now) throws Fault {
    boolean worked = false;
    while (!blockedRequests.isEmpty()
        && place(blockedRequests.oldest(), blockedRequests.memory())) {
      blockedRequests.removeOldest();
      receiveWait.start(now);
      worked = true;
    }
    return worked;
  }

  private boolean takeArrived(long now) throws Fault {
    boolean worked = false;
    for (Segment next = reader.peek(); next != null && take(next, now); next = reader.peek()) {
      reader.pass();
      worked = true;
    }
    return worked;
  }

  private boolean take(Segment segment, long now) throws Fault {
    int opcode = segment.opcode();
    if (opcode == Messages.TERMINATE) {
      throw requester.terminated(Terminate.read(segment));
    }
    if (!heardFromPeer) {
      heardFromPeer = true;
      maySend = true;
      readyResender = null;
      if (isReadySend(segment)) {
        return true;
      }
    }
    if (liveness.take(segment, now)) {
      // Only verbs4j sends notes, and it takes frames of any size.
      writer.limitFrames(frameBytesForVerbs4j);
      return true;
    }
    switch (opcode) {
      case Messages.READ_RESPONSE -> requester.takeReadResponse(segment, reader.memory());
      case Messages.ATOMIC_RESPONSE -> requester.takeAtomicResponse(segment);
      default -> {
        return takeRequest(segment, now);
      }
    }
    return true;
  }

  /** An empty send as the ready message has a sequence number, but takes no receive. */
  private boolean isReadySend(Segment segment) {
    return !agreement.initiator()
        && agreement.ready() == Ready.SEND
        && segment.opcode() == Messages.SEND
        && segment.isLast()
        && segment.payloadBytes() == 0;
  }

  private boolean takeRequest(Segment segment, long now) throws Fault {
    if (blockedRequests.isEmpty()) {
      if (place(segment, reader.memory())) {
        return true;
      }
      endpoint.queues().count(DriverCounter.RNR_WAITS);
      receiveWait.start(now);
    }
    return blockedRequests.offer(segment);
  }

  private boolean place(Segment request, MemorySegment memory) throws Fault {
    boolean taken = responder.take(request, memory);
    int opcode = request.opcode();
    boolean fetches = opcode == Messages.READ_REQUEST || opcode == Messages.ATOMIC_REQUEST;
    messagesPlaced += taken && request.isLast() && !fetches ? 1 : 0;
    return taken;
  }

  private void checkTime(long now) throws Fault {
    if (!blockedRequests.isEmpty() && receiveWait.isOver(now)) {
      throw Fault.refusal(
              blockedRequests.oldest(),
              TerminateCode.NO_RECEIVE_POSTED,
              "a send found no receive for " + receiveWait.limit().toMillis() + " ms")
          .counted(Counter.RECEIVE_TIMEOUTS)
          .raising(AsyncEvent.Type.QUEUE_PAIR_FATAL);
    }
    if (holdsFirstSend() && now - firstSendTime >= 0) {
      maySend = true;
    }
    if (!inputEnded) {
      if (readyResender != null) {
        readyResender.check(now);
      }
      // If the peer cannot be probed, its silence counts only while it leaves our output unread.
      if (reader.isHeldUp() || !maySend || !(liveness.canProbe() || outputWasRefused)) {
        liveness.heard(now);
      }
      liveness.check(!blockedRequests.isEmpty(), now);
    }
  }

  // RFC 5044 has the responder wait for the initiator's first frame, but programs that were written
  // on siw send first. Their first send goes once the initiator has had time to read the reply.
  private boolean holdsFirstSend() {
    return !maySend && agreement.ready() == null;
  }

  private boolean canFrame() {
    return maySend && (mayRespond() || requester.isReady());
  }

  private boolean mayRespond() {
    return !responses.isEmpty() && !requester.isInMessage();
  }

  // Requests and responses take turns by whole messages, since siw cannot interleave tagged ones.
  private void frame() throws Fault {
    while (canFrame() && writer.hasRoom()) {
      if (mayRespond() && (respondsNext || responses.isInMessage() || !requester.isReady())) {
        responses.step();
        respondsNext = false;
      } else {
        requester.step();
        respondsNext = true;
      }
    }
  }

  private void finish(long now) throws Fault {
    if (inputProblem != null && (readyResender == null || !readyResender.explainsReset(now))) {
      throw Fault.peerLost("the connection was lost: " + inputProblem);
    }
    if (!reader.isEmpty()) {
      throw Fault.peerLost("the connection ended within a frame");
    }
    if (liveness.missesGoodbye()) {
      throw Fault.peerLost(
          "the peer's process ended without disconnecting, or gave up on this one");
    }
    endpoint.fail(new RdmaException(Reason.DISCONNECTED, "the peer disconnected"));
  }

  private void abort(Fault fault) {
    failure = fault.toCause(endpoint.number());
    if (fault.counter != null) {
      counters.count(fault.counter);
    }
    if (fault.terminate != null && !inputEnded) {
      answerWhatFits();
      writer.add(fault.terminate);
      counters.count(Counter.TERMINATES_SENT);
    }
    if (fault.sendStatus() != null) {
      endpoint.queues().failSend(fault.sendStatus().code(), 0);
    }
    if (fault.receiveStatus() != null) {
      endpoint.queues().failReceive(fault.receiveStatus().code(), 0);
    }
    if (fault.event != null) {
      endpoint.fail(fault.event, failure);
    } else {
      endpoint.fail(failure);
    }
  }

  /**
   * Answers the reads and atomics that came before a fault: they were valid, and the atomics have
   * been run.
   */
  private void answerWhatFits() {
    try {
      while (mayRespond() && writer.hasRoom()) {
        responses.step();
      }
    } catch (Fault revoked) {
      // The Terminate that follows ends that read too.
    }
  }
}
