package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class SpinPolicyTest {
  private static final long MILLI = 1_000_000;
  private static final long HOUR = Duration.ofHours(1).toNanos();

  private final SpinPolicy policy = new SpinPolicy(SpinPolicy.USUAL);

  @Test
  void neitherZeroNorAWaitWithoutTimeSpins() throws InterruptedException {
    long now = System.nanoTime();

    assertThat(new SpinPolicy(Duration.ZERO).goesOn(0, now, now + HOUR)).isFalse();
    assertThat(policy.goesOn(0, now, now)).isFalse();
    assertThat(policy.goesOn(0, now, now + HOUR)).isTrue();
  }

  @Test
  void waitsThatFindNothingSoonStopSpinningAndOnesThatDoStartAgain() throws InterruptedException {
    int spun = 0;
    for (int wait = 0; wait < 2000; wait++) {
      spun += spinInVain(policy) > 0 ? 1 : 0;
    }
    assertThat(spun).isBetween(5, 20);

    long now = System.nanoTime();
    for (int wait = 0; wait < 1000; wait++) {
      if (policy.goesOn(0, now, now + HOUR)) {
        policy.found(1);
      }
    }
    assertThat(spinInVain(policy)).isPositive();
    assertThat(spinInVain(policy)).as("after one miss").isPositive();
  }

  @Test
  void aLossOfTheCpuStopsSpinsForAWhileThatGrowsOnlyIfItHappensAgainAtOnce() throws Exception {
    long now = System.nanoTime();
    List<Long> rests = new ArrayList<>();
    for (int loss = 0; loss < 10; loss++) {
      policy.lost(now, MILLI);
      rests.add(millisWithoutSpin(now + MILLI));
      now += (1 + rests.getLast()) * MILLI;
    }
    assertThat(rests).containsExactly(4L, 8L, 16L, 32L, 64L, 128L, 256L, 512L, 1000L, 1000L);

    policy.lost(now + 100 * MILLI, MILLI);
    assertThat(millisWithoutSpin(now + 101 * MILLI)).isEqualTo(4);
  }

  @Test
  void anEndlessSpinStopsOnlyAtItsDeadlineOrAnInterrupt() throws InterruptedException {
    SpinPolicy endless = new SpinPolicy(Duration.ofDays(1000));
    long start = System.nanoTime();
    long deadline = start + 5_000_000;
    int passes = 0;
    while (endless.goesOn(passes, start, deadline)) {
      passes++;
    }
    assertThat(System.nanoTime() - deadline).isNotNegative();

    Thread.currentThread().interrupt();
    assertThatThrownBy(() -> spinInVain(endless)).isInstanceOf(InterruptedException.class);
  }

  private long millisWithoutSpin(long from) throws InterruptedException {
    long millis = 0;
    while (!policy.goesOn(0, from + millis * MILLI, from + HOUR)) {
      millis++;
    }
    return millis;
  }

  /** A wait that began long ago, so that it ends at its first look at the clock. */
  private static int spinInVain(SpinPolicy policy) throws InterruptedException {
    long now = System.nanoTime();
    int passes = 0;
    while (policy.goesOn(passes, now - HOUR, now + HOUR)) {
      passes++;
    }
    return passes;
  }
}
