package io.verbs4j.linux;

import static io.verbs4j.linux.Checks.assertAllocatesNothing;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class ProcessFenceTest {
  private static final int ROUNDS = 20_000;
  private static final int PRIVATE_EXPEDITED = 8;

  @Test
  void isFoundExactlyWhereTheKernelOffersIt() {
    long offered = SystemCall.MEMBARRIER.attempt(0, 0, 0);

    assertThat(Checks.awaitFence() != null)
        .isEqualTo(offered > 0 && (offered & PRIVATE_EXPEDITED) != 0);
  }

  /**
   * Each side stores its flag and loads the other's. Only one fences, yet one must see the other.
   */
  @Test
  void ordersAThreadThatHasNoFenceOfItsOwn() throws Exception {
    Runnable fence = Checks.awaitFence();
    assumeTrue(fence != null, "the kernel refuses membarrier");
    AtomicIntegerArray fenced = new AtomicIntegerArray(ROUNDS);
    AtomicIntegerArray unfenced = new AtomicIntegerArray(ROUNDS);
    AtomicInteger arrivals = new AtomicInteger();

    Future<int[]> other = Checks.inBackground(() -> race(unfenced, fenced, arrivals, () -> {}));
    int[] seen = race(fenced, unfenced, arrivals, fence);
    int[] seenByOther = other.get();

    for (int i = 0; i < ROUNDS; i++) {
      assertThat(seen[i] + seenByOther[i]).isPositive();
    }
  }

  @Test
  void allocatesNothing() throws Throwable {
    Runnable fence = Checks.awaitFence();
    assumeTrue(fence != null, "the kernel refuses membarrier");

    assertAllocatesNothing(fence::run);
  }

  private static int[] race(
      AtomicIntegerArray mine, AtomicIntegerArray theirs, AtomicInteger arrivals, Runnable fence) {
    int[] seen = new int[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
      arrivals.incrementAndGet();
      // Bounded, so that a busy machine makes the race rarer and not the test slower.
      for (int spins = 0; spins < 2_000 && arrivals.get() < 2 * (i + 1); spins++) {
        Thread.onSpinWait();
      }
      mine.setOpaque(i, 1);
      fence.run();
      seen[i] = theirs.getOpaque(i);
    }
    return seen;
  }
}
