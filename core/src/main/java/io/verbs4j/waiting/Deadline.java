package io.verbs4j.waiting;

import io.verbs4j.values.Checks;
import java.time.Duration;

/** Deadlines as {@link System#nanoTime} values. */
public final class Deadline {
  // Over a century, and still far enough from overflow to be subtracted.
  private static final Duration LONGEST = Duration.ofNanos(1L << 62);

  private Deadline() {}

  public static Duration bounded(Duration timeout) {
    return Checks.notNegative("a timeout", timeout).compareTo(LONGEST) > 0 ? LONGEST : timeout;
  }

  public static long after(Duration timeout) {
    return System.nanoTime() + bounded(timeout).toNanos();
  }

  public static Duration left(long deadline) {
    return Duration.ofNanos(Math.max(0, deadline - System.nanoTime()));
  }

  /** The time that is left to a thread which is about to sleep. */
  static long nanosToSleep(long deadline) throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    return deadline - System.nanoTime();
  }
}
