package io.verbs4j.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class PreparationTest {
  @Test
  void aThreadThatCannotStartIsNotTriedAgainAtEveryUse() {
    AtomicInteger tries = new AtomicInteger();
    Preparation preparation =
        new Preparation("test") {
          @Override
          boolean prepare() {
            return true;
          }

          @Override
          void startThread() {
            tries.incrementAndGet();
            throw new OutOfMemoryError("on purpose");
          }
        };

    for (int use = 0; use < 100; use++) {
      assertThat(preparation.isReady()).isFalse();
    }

    assertThat(tries).hasValue(1);
  }
}
