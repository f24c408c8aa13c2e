package io.verbs4j.benchmarks.conductor;

import java.time.Duration;

/**
 * How much time a comparison gets.
 *
 * @param launches how often all contenders are started afresh
 * @param rounds the turns of each contender in a launch, at each size
 * @param slice the length of a turn
 * @param calm how long a contender must work with its compilers nearly idle, to count as warm
 * @param longestWarmUp when it is measured although it is not warm
 */
public record Effort(
    int launches, int rounds, Duration slice, Duration calm, Duration longestWarmUp) {
  /** So many launches of so many rounds, with slices of so many milliseconds. */
  public static Effort of(int launches, int rounds, int millis) {
    return new Effort(
        launches,
        rounds,
        Duration.ofMillis(millis),
        Duration.ofMillis(300),
        Duration.ofSeconds(10));
  }

  /** With another number of launches. */
  public Effort withLaunches(int count) {
    return new Effort(count, rounds, slice, calm, longestWarmUp);
  }
}
