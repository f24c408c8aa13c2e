package io.verbs4j.benchmarks.conductor;

import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/**
 * One turn of every contender at one size. Times are in nanoseconds, by the contenders' names.
 *
 * @param crossing the time for a cache line to cross between the CPUs, if that was measured
 * @param tails the times of single messages, in the rounds that have them
 */
public record Round(
    int launch,
    int size,
    Placement placement,
    double crossing,
    Map<String, Double> times,
    Map<String, double[]> tails) {
  /** How far apart the two CPUs were. The host of a virtual machine moves them at any time. */
  public enum Placement {
    /** As close as two threads of one core. */
    TWIN,
    NEAR,
    FAR,
    /** They were moved during the round, which therefore does not count. */
    MOVED,
    /** The work does not depend on it. */
    ANY;

    private static final double NEAR_NANOS = 55;

    /** Cores that share a cache are well below this, and others well above. */
    private static final double FAR_NANOS = 180;

    /** The name as tables show it. */
    public String word() {
      return name().toLowerCase(Locale.ROOT);
    }

    /** From a cache line's crossing times before and after a round. */
    public static Placement of(double before, double after) {
      return of(before) == of(after) ? of(after) : MOVED;
    }

    private static Placement of(double crossing) {
      return crossing < NEAR_NANOS ? TWIN : crossing < FAR_NANOS ? NEAR : FAR;
    }
  }

  /** The time of a contender that ran. */
  public double time(String contender) {
    return Objects.requireNonNull(times.get(contender), contender);
  }
}
