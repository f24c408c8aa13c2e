package io.verbs4j.channel;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ProcessUsage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** What a burst takes is given back, with no call of the program's. */
@EnabledOnOs(OS.LINUX)
class IdleMemoryTest {
  private static final int MOST_KIB = 2 * 100;

  @Test
  void roomsAndRingsGoWhenAChannelRestsAndComeBackWhenItWorks() throws Exception {
    try (Ends ends = Ends.connect(ChannelOptions.DEFAULT.withProviders("shm"))) {
      long before = sharedKib();
      burst(ends);
      assertThat(sharedKib() - before).isGreaterThan(MOST_KIB);

      long deadline = System.nanoTime() + Ends.PATIENCE.toNanos();
      while (sharedKib() - before > MOST_KIB) {
        assertThat(deadline - System.nanoTime()).as("time left to give memory back").isPositive();
        Thread.sleep(20);
      }
      burst(ends);
    }
  }

  private static void burst(Ends ends) throws Exception {
    for (int length : new int[] {100_000, 400}) {
      byte[] message = Ends.bytes(length);
      int count = 2_000_000 / length;
      var sending =
          Ends.run(() -> {
            for (int i = 0; i < count; i++) {
              ends.client().send(message);
            }
          });
      for (int i = 0; i < count; i++) {
        assertThat(ends.server().receive()).isEqualTo(message);
      }
      sending.get();
    }
  }

  private static long sharedKib() {
    return ProcessUsage.bytes("RssShmem") >> 10;
  }
}
