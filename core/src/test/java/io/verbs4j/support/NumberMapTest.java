package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class NumberMapTest {
  private final NumberMap<String> map = new NumberMap<>();
  private final int[] numbers = new SplittableRandom(1).ints().distinct().limit(1000).toArray();

  @Test
  void itHoldsWhatAHashMapWould() {
    SplittableRandom random = new SplittableRandom(2);
    Map<Integer, String> expected = new HashMap<>();
    for (int step = 0; step < 20_000; step++) {
      int number = numbers[random.nextInt(numbers.length)];
      assertThat(map.get(number)).isEqualTo(expected.get(number));
      if (expected.remove(number) == null) {
        expected.put(number, "step " + step);
        map.add(number, "step " + step);
      } else {
        map.remove(number);
      }
    }
  }

  @Test
  void removingAllocatesNothing() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    for (int number : numbers) {
      map.add(number, "value");
    }

    long before = threads.getCurrentThreadAllocatedBytes();
    for (int number : numbers) {
      map.remove(number);
    }
    long bytes = threads.getCurrentThreadAllocatedBytes() - before;

    assertThat(bytes).isLessThan(numbers.length);
  }
}
