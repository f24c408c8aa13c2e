package io.verbs4j.conformance.harness;

import java.time.Duration;

/**
 * How long the suite waits.
 *
 * @param slowdown how many times slower than a workstation the slower end is
 */
record Timeouts(int slowdown) {
  Duration scaled(Duration normal) {
    return normal.multipliedBy(slowdown);
  }

  Duration patience() {
    return scaled(Duration.ofSeconds(10));
  }

  Duration pause() {
    return scaled(Duration.ofMillis(20));
  }

  Duration longestStep() {
    return scaled(Duration.ofSeconds(45));
  }
}
