package io.verbs4j.shm;

import io.verbs4j.soft.Endpoint;

/** Times how long a queue pair has been waiting for a peer that does nothing. */
final class PeerWaitTimer {
  /** How long an unreliable message waits for its peer before it counts as lost. */
  static final long UNRELIABLE_NANOS = 1_000_000_000;

  private final Endpoint endpoint;
  private boolean timing;
  private long since;

  PeerWaitTimer(Endpoint endpoint) {
    this.endpoint = endpoint;
  }

  /**
   * Whether the wait has lasted this long. If not, the endpoint is driven again when it will have.
   */
  boolean hasLasted(long nanos) {
    long now = System.nanoTime();
    if (!timing) {
      timing = true;
      since = now;
    }
    if (now - since >= nanos) {
      return true;
    }
    endpoint.progressBy(since + nanos);
    return false;
  }

  void end() {
    timing = false;
  }
}
