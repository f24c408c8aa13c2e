package io.verbs4j.cli.perf;

import java.time.Duration;
import java.util.List;

/**
 * The runs that a client makes on each provider, and how long each takes.
 *
 * @param warmUp how long a run must be steady before it is measured
 * @param longestWarmUp when a run is measured although it is not steady
 * @param spare what all warm-ups together may take beyond {@code warmUp} each
 */
record Schedule(
    List<Plan> plans, Duration warmUp, Duration longestWarmUp, Duration spare, Duration duration) {
  long mostBufferBytes() {
    return plans.stream().mapToLong(Plan::bufferBytes).max().orElseThrow();
  }

  /** The limit for a warm-up, when the earlier ones have used so much of the spare time. */
  Duration warmUpLimit(Duration used) {
    Duration limit = warmUp.plus(used.compareTo(spare) < 0 ? spare.minus(used) : Duration.ZERO);
    return limit.compareTo(longestWarmUp) < 0 ? limit : longestWarmUp;
  }
}
