package io.verbs4j.shm;

/**
 * Rings a peer that says it is polling, but keeps us waiting. Its program has probably stopped
 * polling, and its reactor checks that only seldom. Guarded by the queue lock.
 */
final class Nudger {
  private static final int LOOKS_PER_CLOCK_READING = 1 << 10;

  // A program may well work for a while between its polls.
  private static final long WAIT_FOR_READER_NANOS = 1_000_000;

  // But one that has posted a long message expects it to travel meanwhile.
  private static final long WAIT_FOR_WRITER_NANOS = 30_000;

  // By then the peer's reactor has checked by itself.
  private static final long LAST_WAIT_NANOS = 8_000_000;

  private final ConnectedEndpoint endpoint;
  private final long firstWaitNanos;
  private int looks;
  private long progressSeen = -1;
  private long waitNanos;
  private long due;

  private Nudger(ConnectedEndpoint endpoint, long firstWaitNanos) {
    this.endpoint = endpoint;
    this.firstWaitNanos = firstWaitNanos;
  }

  /** For a peer that leaves our requests in the ring. */
  static Nudger ofReader(ConnectedEndpoint endpoint) {
    return new Nudger(endpoint, WAIT_FOR_READER_NANOS);
  }

  /** For a peer that has stopped in the middle of a message. */
  static Nudger ofWriter(ConnectedEndpoint endpoint) {
    return new Nudger(endpoint, WAIT_FOR_WRITER_NANOS);
  }

  /** Counts a look that found nothing, and tells whether it is time to {@link #check}. */
  boolean isDue() {
    return endpoint.isParked() || (++looks & (LOOKS_PER_CLOCK_READING - 1)) == 0;
  }

  /** Rings if this number, which grows when the peer moves, has stood still for too long. */
  void check(Link link, long progress) {
    if (!link.peerIsAwake()) {
      return;
    }
    long now = System.nanoTime();
    if (progress != progressSeen) {
      progressSeen = progress;
      waitNanos = firstWaitNanos;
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
