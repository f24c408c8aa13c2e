package io.verbs4j.link.work;

import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;

/** Deadlines on {@link System#nanoTime} that survive very long timeouts. */
public final class Deadlines {
  static final long LONGEST_NANOS = Long.MAX_VALUE / 4;

  // Four for each power of two, up to an hour.
  private static final Duration[] SLICES = new Duration[4 * 42];

  static {
    Arrays.setAll(SLICES, index -> Duration.ofNanos((4L + index % 4) << (index / 4) >> 2));
  }

  private Deadlines() {}

  /** A duration that is safe to add to the clock. */
  public static long nanos(Duration duration) {
    return Math.clamp(TimeUnit.NANOSECONDS.convert(duration), 0, LONGEST_NANOS);
  }

  /** The reading of the clock at which a timeout that starts now ends. */
  public static long deadline(Duration timeout) {
    return System.nanoTime() + nanos(timeout);
  }

  /**
   * A cached duration of at least four fifths of this time, or an hour, so that a wait allocates
   * nothing.
   */
  static Duration slice(long nanos) {
    int power = 63 - Long.numberOfLeadingZeros(nanos);
    return nanos < 4
        ? Duration.ZERO
        : SLICES[Math.min(SLICES.length - 1, 4 * power + (int) (nanos >> (power - 2) & 3))];
  }

  /** The time until a deadline, or zero. */
  public static Duration left(long deadline) {
    return Duration.ofNanos(Math.max(0, deadline - System.nanoTime()));
  }
}
