package io.verbs4j.ibverbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import org.junit.jupiter.api.Test;

class PollLimitTest extends MockNic {
  @Test
  void aPollTakesWhatTheDeviceHoldsAsWellAsWhatTheLastOneLeft() throws Exception {
    CompletionQueue queue = nic.completionQueue(64).channel(nic.newCompletionChannel()).build();
    QueuePair queuePair = connected(builder().completions(queue).depth(16, 1));
    for (int id = 0; id < 3; id++) {
      queuePair.postSend(id, region, 0, 8);
    }
    assertThat(queue.poll(_ -> {}, 1)).isOne();

    queuePair.postSend(3, region, 0, 8);

    assertThat(queue.poll(_ -> {}, 16)).isEqualTo(3);
  }
}
