package io.verbs4j.shm;

/**
 * Rings a peer that says it is polling, but leaves our requests in the ring. Its program has
 * probably stopped polling, and its reactor checks that only seldom. Guarded by the queue lock.
 */
final class Nudger {
  private static final int LOOKS_PER_CLOCK_READING = 1 << 10;
  private static final long FIRST_WAIT_NANOS = 1_000_000;

  // By then the peer's reactor has checked by itself.
  private static final long LAST_WAIT_NANOS = 8 * FIRST_WAIT_NANOS;

  private final ConnectedEndpoint endpoint;
  private int looks;
  private long progressSeen = -1;
  private long waitNanos;
  private long due;

  Nudger(ConnectedEndpoint endpoint) {
    this.endpoint = endpoint;
  }

  /** Call it when a look has found that the peer has not moved. */
  void stillWaiting(Link link) {
    if (endpoint.isParked() || (++looks & (LOOKS_PER_CLOCK_READING - 1)) == 0) {
      check(link);
    }
  }

  private void check(Link link) {
    if (!link.peerIsAwake() || link.peerAwaitsReceive()) {
      return;
    }
    long now = System.nanoTime();
    if (link.peerProgress() != progressSeen) {
      progressSeen = link.peerProgress();
      waitNanos = FIRST_WAIT_NANOS;
      due = now + waitNanos;
    } else if (waitNanos <= LAST_WAIT_NANOS && now - due >= 0) {
      link.ring();
      waitNanos *= 2;
      due = now + waitNanos;
    }
    if (waitNanos <= LAST_WAIT_NANOS && endpoint.isParked()) {
      endpoint.progressBy(due);
    }
  }
}
