package io.verbs4j.iwarp.engine;

import io.verbs4j.iwarp.wire.Note;
import io.verbs4j.iwarp.wire.Segment;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Tracks whether a stream's peer is alive, and shows the peer that this end is: by probes and,
 * between two verbs4j ends, by {@link Note notes}. The initiator says hello first, and only a
 * verbs4j end answers.
 */
final class Liveness {
  private final Requester requester;
  private final boolean initiator;
  private final boolean mayRead;
  private final @Nullable Keepalive keepalive;
  private final Heartbeat heartbeat = new Heartbeat();
  private boolean peerSaidHello;
  private boolean peerSaidGoodbye;

  /** The limit is zero for no probes. */
  Liveness(Requester requester, boolean initiator, boolean mayRead, Duration limit, long now) {
    this.requester = requester;
    this.initiator = initiator;
    this.mayRead = mayRead;
    keepalive = limit.isZero() ? null : new Keepalive(limit, now);
  }

  /**
   * Whether the peer answers an empty read. A verbs4j end does so even if it serves no other reads.
   */
  boolean canProbe() {
    return mayRead || peerSaidHello;
  }

  /** Whether the peer has sent its goodbye note, and so takes no more data. */
  boolean peerSaidGoodbye() {
    return peerSaidGoodbye;
  }

  /** Whether the peer would have said goodbye, and has not. */
  boolean missesGoodbye() {
    return peerSaidHello && !peerSaidGoodbye;
  }

  /** Whether the peer expects a goodbye note. A peer that has sent nothing yet may expect one. */
  boolean owesGoodbye(boolean heardFromPeer) {
    return peerSaidHello || (initiator && !heardFromPeer);
  }

  /** Takes a segment if it is a note. */
  boolean take(Segment segment, long now) {
    if (Note.isGoodbye(segment)) {
      peerSaidGoodbye = true;
      requester.takeGoodbye(segment);
      return true;
    }
    if (!Note.isHello(segment)) {
      return false;
    }
    if (!peerSaidHello) {
      peerSaidHello = true;
      heartbeat.serve(Note.keepaliveNanos(segment));
      heartbeat.sent(now);
      if (!initiator) {
        requester.sayHello();
      }
    }
    return true;
  }

  void received(long now) {
    heard(now);
    if (heartbeat.received(now)) {
      requester.sayHello();
    }
  }

  void sent(long now) {
    heartbeat.sent(now);
  }

  /** Restarts the keepalive, because the peer has sent something or is not expected to just now. */
  void heard(long now) {
    if (keepalive != null) {
      keepalive.heard(now);
    }
  }

  void check(boolean holdsRequests, long now) throws Fault {
    if (heartbeat.check(holdsRequests, now)) {
      requester.sayHello();
    }
    if (keepalive != null && keepalive.wantsProbe(now) && canProbe()) {
      requester.probe();
    }
  }

  long nanosToDeadline(long now) {
    long nanos = heartbeat.nanosToDeadline(now);
    return keepalive == null ? nanos : Math.min(nanos, keepalive.due() - now);
  }

  /** What is left of the keepalive, for a socket that outlives the stream. */
  Linger linger(Duration patience, long now) {
    long limit = keepalive == null ? patience.toNanos() : keepalive.limitNanos();
    long first = keepalive == null ? limit : Math.min(limit, keepalive.nanosLeft(now));
    return new Linger(first, limit, peerSaidHello);
  }
}
