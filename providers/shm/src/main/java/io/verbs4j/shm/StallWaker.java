package io.verbs4j.shm;

/**
 * Rings a peer that says it is polling, but keeps us waiting. Its program has probably stopped
 * polling, and its reactor checks that only seldom. Guarded by the queue lock.
 */
final class StallWaker {
  private static final int LOOKS_PER_CLOCK_READING = 1 << 10;

  // A program may well work for a while between its polls.
  private static final long WAIT_FOR_READER_NANOS = 1_000_000;

  // A program that has posted a long message expects it to travel while it works.
  private static final long WAIT_FOR_WRITER_NANOS = 30_000;

  // After this long the peer's reactor has checked by itself.
  private static final long LAST_WAIT_NANOS = 8_000_000;

  private final long firstWaitNanos;
  private int looks;
  private long progressSeen = -1;
  private long waitNanos;
  private long due;

  private StallWaker(long firstWaitNanos) {
    this.firstWaitNanos = firstWaitNanos;
  }

  /** For a peer that leaves our requests in the ring. */
  static StallWaker ofReader() {
    return new StallWaker(WAIT_FOR_READER_NANOS);
  }

  /** For a peer that has stopped in the middle of a message. */
  static StallWaker ofWriter() {
    return new StallWaker(WAIT_FOR_WRITER_NANOS);
  }

  /** Counts an empty poll, and tells whether it is time to {@link #check}. */
  boolean isDue(ShmEndpoint endpoint) {
    return endpoint.isParked() || (++looks & (LOOKS_PER_CLOCK_READING - 1)) == 0;
  }

  /**
   * Rings the peer if {@code progress}, which grows when the peer moves, has stood still for too
   * long.
   */
  void check(ShmEndpoint endpoint, ShmLink link, long progress) {
    if (!link.peerIsAwake()) {
      return;
    }
    if (isOverdue(progress, System.nanoTime())) {
      link.ring();
    }
    if (waitNanos <= LAST_WAIT_NANOS && endpoint.isParked()) {
      endpoint.progressBy(due);
    }
  }

  /** Each yes doubles the wait for the next. */
  boolean isOverdue(long progress, long now) {
    boolean moved = progress != progressSeen;
    if (!moved && (waitNanos > LAST_WAIT_NANOS || now - due < 0)) {
      return false;
    }
    progressSeen = progress;
    waitNanos = moved ? firstWaitNanos : 2 * waitNanos;
    due = now + waitNanos;
    return !moved;
  }
}
