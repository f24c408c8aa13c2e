package io.verbs4j.iwarp.engine;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionStatus;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.iwarp.wire.Segment;
import io.verbs4j.iwarp.wire.Terminate;
import io.verbs4j.iwarp.wire.TerminateCode;
import java.io.Serial;
import org.jspecify.annotations.Nullable;

/**
 * An error that ends a stream, and how it is reported: to the peer, on a request, as an event and
 * in a counter.
 */
final class Fault extends Exception {
  @Serial private static final long serialVersionUID = 1;

  final Reason reason;
  final transient @Nullable Terminate terminate;
  @Nullable Counter counter;
  AsyncEvent.@Nullable Type event;
  private @Nullable CompletionStatus sendStatus;
  private @Nullable CompletionStatus receiveStatus;

  Fault(Reason reason, String problem, @Nullable Terminate terminate) {
    super(terminate == null ? problem : problem + ": sent Terminate with " + terminate);
    this.reason = reason;
    this.terminate = terminate;
  }

  /** The fault for a protocol violation that leaves no header to quote. */
  static Fault breach(TerminateCode code, String problem) {
    return breach(Terminate.of(code), problem);
  }

  /** The fault for a protocol violation in this segment. */
  static Fault breach(Segment segment, TerminateCode code, String problem) {
    return breach(Terminate.about(segment, code), problem);
  }

  @Nullable CompletionStatus sendStatus() {
    return sendStatus;
  }

  @Nullable CompletionStatus receiveStatus() {
    return receiveStatus;
  }

  private static Fault breach(Terminate terminate, String problem) {
    return new Fault(Reason.PROTOCOL_ERROR, problem, terminate)
        .counted(Counter.PROTOCOL_ERRORS)
        .raising(AsyncEvent.Type.QUEUE_PAIR_FATAL);
  }

  /** A request of the peer is well formed but cannot be served. */
  static Fault refusal(Segment segment, TerminateCode code, String problem) {
    return new Fault(Reason.REQUEST_FAILED, problem, Terminate.about(segment, code));
  }

  /** The oldest send cannot run, through no fault of the peer. */
  static Fault localSend(CompletionStatus status, String problem) {
    Terminate terminate = Terminate.of(TerminateCode.LOCAL_FAULT);
    return new Fault(Reason.REQUEST_FAILED, status + ": " + problem, terminate).failingSend(status);
  }

  static Fault peerLost(String problem) {
    return new Fault(Reason.PEER_LOST, problem, null).counted(Counter.PEERS_LOST);
  }

  Fault counted(Counter value) {
    counter = value;
    return this;
  }

  Fault raising(AsyncEvent.Type value) {
    event = value;
    return this;
  }

  Fault failingSend(CompletionStatus status) {
    sendStatus = status;
    return this;
  }

  Fault failingReceive(CompletionStatus status) {
    receiveStatus = status;
    return this;
  }

  RdmaException toCause(int queuePair) {
    return new RdmaException(reason, "queue pair " + queuePair + " failed: " + getMessage());
  }
}
