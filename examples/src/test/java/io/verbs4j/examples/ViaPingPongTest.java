package io.verbs4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.examples.support.ChildProcess;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class ViaPingPongTest {
  @Test
  void bothProcessesCountTheSameMessages() throws Exception {
    try (ChildProcess example = new ChildProcess(ViaPingPong.class)) {
      assertThat(String.join("\n", example.awaitSuccess()))
          .matches(
              "(\\d+) replies of 8 bytes verified on shm:.* us\nThe server answered \\1 messages");
    }
  }

  @Test
  @Tag("long")
  void theFirstNicIsOneOfTheChosenProviders() throws Exception {
    String before = System.setProperty("verbs4j.provider", "iwarp");
    try (ChildProcess example = new ChildProcess(ViaPingPong.class)) {
      assertThat(example.awaitSuccess().getFirst()).contains("verified on iwarp:");
    } finally {
      if (before == null) {
        System.clearProperty("verbs4j.provider");
      } else {
        System.setProperty("verbs4j.provider", before);
      }
    }
  }
}
