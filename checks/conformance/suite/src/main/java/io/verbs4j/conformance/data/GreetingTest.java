package io.verbs4j.conformance.data;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.conformance.harness.Conformance;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The least that a pair must do, and the model that the manual gives for a new test. */
class GreetingTest extends Conformance {
  @Test
  @Tag("WC-3")
  void aReceiveReportsItsLength() throws Exception {
    connect();
    b.run(side -> side.queuePair().postReceive(1, side.region(), 0, 64));
    a.run(side -> side.queuePair().postSend(2, side.region(), 0, 8));

    assertThat(b.call(side -> side.received(1)).length()).isEqualTo(8);
  }
}
