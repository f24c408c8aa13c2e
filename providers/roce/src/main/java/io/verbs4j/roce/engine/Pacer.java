package io.verbs4j.roce.engine;

/**
 * Spaces out packets that nobody acknowledges. They go in bursts, with a gap that narrows a little
 * after each and doubles on a sign of congestion.
 */
final class Pacer {
  static final int BURST = 32;

  private static final long FIRST_GAP_NANOS = 100_000;
  private static final long LONGEST_GAP_NANOS = 50_000_000;

  private long gap = FIRST_GAP_NANOS;
  private int left = BURST;
  private long resumeAt;
  private boolean congested;

  /** Whether a packet may go now. If so, it is counted. */
  boolean take(long now) {
    if (delay(now) > 0) {
      return false;
    }
    left = left == 0 ? BURST - 1 : left - 1;
    if (left == 0) {
      gap =
          congested ? Math.clamp(2 * gap, FIRST_GAP_NANOS / 2, LONGEST_GAP_NANOS) : gap - gap / 64;
      congested = false;
      resumeAt = now + gap;
    }
    return true;
  }

  long delay(long now) {
    return left > 0 ? 0 : Math.max(0, resumeAt - now);
  }

  void slowDown() {
    congested = true;
  }
}
