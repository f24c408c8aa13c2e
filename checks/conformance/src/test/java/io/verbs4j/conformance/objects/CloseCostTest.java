package io.verbs4j.conformance.objects;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Allocation;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.MemoryWindow;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

/** Core and the software devices' shared code do this work, so one provider stands for all. */
class CloseCostTest {
  private static final int CROWD = 30_000;

  @Test
  void makingAndClosingCostsNoMoreInACrowdedDomain() throws Exception {
    try (Allocation pool = Rdma.allocate(4096);
        Allocation crowdedPool = Rdma.allocate(4096);
        Device device = Rdma.open(DeviceOptions.DEFAULT.withProviders("shm"))) {
      ProtectionDomain empty = device.newProtectionDomain();
      ProtectionDomain crowded = device.newProtectionDomain();
      var completions = device.newCompletionQueue(16);
      for (int i = 0; i < CROWD; i++) {
        crowded.register(crowdedPool);
        crowded.newWindow(MemoryWindow.Type.TWO);
        if (i % 5 == 0) {
          crowded.queuePair().completions(completions).depth(1).build();
        }
      }

      assertSameCost("a region", () -> empty.register(pool), () -> crowded.register(crowdedPool));
      assertSameCost(
          "a window",
          () -> empty.newWindow(MemoryWindow.Type.TWO),
          () -> crowded.newWindow(MemoryWindow.Type.TWO));
      assertSameCost(
          "a queue pair",
          () -> empty.queuePair().depth(1).build(),
          () -> crowded.queuePair().depth(1).build());
    }
  }

  /** Compares the quickest of many tries, which a busy machine does not slow. */
  private static void assertSameCost(
      String what, Callable<AutoCloseable> alone, Callable<AutoCloseable> inCrowd)
      throws Exception {
    long quickestAlone = Long.MAX_VALUE;
    long quickestInCrowd = Long.MAX_VALUE;
    for (int i = 0; i < 500; i++) {
      quickestAlone = Math.min(quickestAlone, nanosFor(alone));
      quickestInCrowd = Math.min(quickestInCrowd, nanosFor(inCrowd));
    }
    assertThat(quickestInCrowd).as("nanoseconds for " + what).isLessThan(3 * quickestAlone + 5000);
  }

  private static long nanosFor(Callable<AutoCloseable> maker) throws Exception {
    long start = System.nanoTime();
    maker.call().close();
    return System.nanoTime() - start;
  }
}
