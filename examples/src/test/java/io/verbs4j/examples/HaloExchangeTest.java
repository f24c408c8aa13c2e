package io.verbs4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.examples.support.ChildProcess;
import org.junit.jupiter.api.Test;

class HaloExchangeTest {
  @Test
  void theRanksGetWhatOneProcessGets() throws Exception {
    try (ChildProcess example = new ChildProcess(HaloExchange.class, "3")) {
      assertThat(String.join("\n", example.awaitSuccess()))
          .matches(
              "3 ranks settled .* in (\\d{3,}) steps\nOne process gets the same bits in \\1 steps");
    }
  }
}
