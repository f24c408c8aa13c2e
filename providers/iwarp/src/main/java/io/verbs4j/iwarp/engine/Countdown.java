package io.verbs4j.iwarp.engine;

import java.time.Duration;

/**
 * A timeout for a peer or a program. It is spent in parts, each counted from when the last was seen
 * to end, so that a pause of this process costs one part however long it is.
 */
final class Countdown {
  private static final int PARTS = 4;

  private final Duration limit;
  private final long partNanos;
  private long due;
  private int partsLeft;

  Countdown(Duration limit) {
    this.limit = limit;
    partNanos = limit.toNanos() / PARTS;
  }

  Duration limit() {
    return limit;
  }

  /** When to ask {@link #isOver} next. */
  long due() {
    return due;
  }

  long nanosLeft(long now) {
    return Math.max(0, due - now) + Math.max(0, partsLeft - 1) * partNanos;
  }

  void start(long now) {
    partsLeft = PARTS;
    due = now + partNanos;
  }

  /** Starts after a delay, whose end counts as that of a part. */
  void startAfter(long delayNanos, long now) {
    partsLeft = PARTS + 1;
    due = now + delayNanos;
  }

  boolean isOver(long now) {
    while (partsLeft > 0 && now - due >= 0) {
      partsLeft--;
      due = now + partNanos;
    }
    return partsLeft == 0;
  }
}
