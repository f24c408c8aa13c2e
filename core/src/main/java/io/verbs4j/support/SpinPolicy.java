package io.verbs4j.support;

import java.time.Duration;

/**
 * Decides how a wait polls before it sleeps. Nothing tells a thread that its peer is waiting for
 * the same CPU, so it finds out: every few passes it yields, and if another thread has run then, it
 * yields after every pass. A spin that finds nothing makes the next waits sleep at once, and so
 * does one that loses the CPU for long. Each in a row makes that last longer.
 *
 * {@snippet :
 * for (int passes = 0; ; passes++) {
 *   if (poll()) {
 *     policy.found(passes);
 *     return;
 *   }
 *   if (!policy.goesOn(passes, start, deadline)) {
 *     break; // and sleep
 *   }
 * }
 * }
 *
 * <p>Threads may share one. They race on its fields, which costs only a spin more or less.
 */
public final class SpinPolicy {
  /** Longer than a peer takes to wake up, so that two sleeping ends can get back to polling. */
  public static final Duration USUAL = Duration.ofNanos(50_000);

  private static final Duration WITHOUT_END = Duration.ofDays(365);
  private static final int PASSES_PER_CLOCK_READING = 16;

  // A yield is a system call, and a peer on another CPU has usually answered by now.
  private static final long NANOS_BEFORE_YIELDING = 10_000;

  // A yield that takes longer has let another thread run.
  private static final long LONE_YIELD_NANOS = 1_500;

  // A yield that takes this long has given the CPU to a thread that does not yield it back.
  private static final long LOST_YIELD_NANOS = 900_000;

  // While other threads have the CPU, the clock overstates a spin's cost, so each pass counts as
  // this much.
  private static final long NANOS_PER_CROWDED_PASS = 1_000;

  private static final int MOST_WAITS_AFTER_A_MISS = 255;
  private static final int REST_PER_LOSS = 4;
  private static final long LONGEST_REST_NANOS = 1_000_000_000;

  private final long longestNanos;
  private boolean crowded;
  private int penalty;
  private int waitsWithout;
  private long restStart;
  private long restNanos;

  /** A policy that spins for up to this long. A year or more never sleeps. */
  public SpinPolicy(Duration longest) {
    longestNanos = longest.compareTo(WITHOUT_END) >= 0 ? Long.MAX_VALUE : longest.toNanos();
  }

  /**
   * After a pass that found nothing: whether to make another. Times are {@link System#nanoTime}.
   *
   * @param passes how many came before that pass in this wait
   */
  public boolean goesOn(int passes, long start, long deadline) throws InterruptedException {
    if (passes == 0 && !begins(start, deadline)) {
      return false;
    }
    if (!looksAround(passes)) {
      return true;
    }
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    long now = System.nanoTime();
    long spent = crowded ? Math.min(now - start, passes * NANOS_PER_CROWDED_PASS) : now - start;
    if (spent >= longestNanos) {
      waitsWithout = penalty;
      penalty = Math.min(2 * penalty + 1, MOST_WAITS_AFTER_A_MISS);
      return false;
    }
    if (deadline - now <= 0) {
      return false;
    }
    if (crowded || now - start >= NANOS_BEFORE_YIELDING) {
      return giveWay(now);
    }
    Thread.onSpinWait();
    return true;
  }

  /**
   * Whether {@link #goesOn} would say yes at once, so that the caller need not let go of a lock.
   */
  public boolean goesStraightOn(int passes) {
    return passes > 0 && !looksAround(passes);
  }

  private boolean looksAround(int passes) {
    return crowded || (passes + 1) % PASSES_PER_CLOCK_READING == 0;
  }

  /** Records that a pass found what was waited for, after this many that did not. */
  public void found(int passes) {
    if (passes > 0 && penalty > 0) {
      penalty -= 1 + penalty / 8;
    }
  }

  private boolean begins(long start, long deadline) {
    if (longestNanos == 0 || deadline - start <= 0 || isResting(start)) {
      return false;
    }
    if (waitsWithout > 0) {
      waitsWithout--;
      return false;
    }
    return true;
  }

  @SuppressWarnings("ThreadPriorityCheck") // The peer may need this very CPU.
  private boolean giveWay(long now) {
    Thread.yield();
    long away = System.nanoTime() - now;
    crowded = away > LONE_YIELD_NANOS;
    if (away > LOST_YIELD_NANOS && longestNanos != Long.MAX_VALUE) {
      lost(now, away);
      return false;
    }
    return true;
  }

  /** Records that a yield at this time lost the CPU for this long. */
  void lost(long at, long nanos) {
    boolean again = at - (restStart + restNanos) < REST_PER_LOSS * nanos && restNanos > 0;
    long rest = Math.max(REST_PER_LOSS * nanos, again ? 2 * restNanos : 0);
    restStart = at + nanos;
    restNanos = Math.min(rest, LONGEST_REST_NANOS);
  }

  private boolean isResting(long now) {
    return Long.compareUnsigned(now - restStart, restNanos) < 0;
  }
}
