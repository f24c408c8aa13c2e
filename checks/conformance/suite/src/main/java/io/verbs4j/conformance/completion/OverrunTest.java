package io.verbs4j.conformance.completion;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class OverrunTest extends QueueConformance {
  private static final int SENT = 100;

  @Test
  @Tag("CQ-5")
  @Tag("F-19")
  @Tag("OBJ-8")
  void anOverrunRaisesAnEventFailsEveryQueuePairAndThenPolling() throws Exception {
    connectTo(side -> side.device().completionQueue(4));
    b.run(side -> side.build("bystander", ON_THE_QUEUE));
    flood();
    b.run(side -> {
      AsyncEvent event = side.awaitEvent(AsyncEvent.Type.COMPLETION_QUEUE_ERROR);
      assertThat(event.completionQueue()).isSameAs(queue(side));
      for (QueuePair user : List.of(side.queuePair(), side.queuePair("bystander"))) {
        side.until(user + " to fail", () -> user.state() == QueuePairState.ERROR);
      }

      List<Long> succeeded = new ArrayList<>();
      CompletionHandler handler =
          completion -> {
            if (completion.isSuccess()) {
              succeeded.add(completion.id());
            }
          };
      assertThatIllegalStateException()
          .isThrownBy(() -> {
            while (queue(side).await(handler, 16, side.patience()) > 0) {
              assertThat(succeeded).hasSizeLessThan(SENT);
            }
          })
          .withMessageContaining("overran");
      if (side.isSoftware()) {
        assertThat(succeeded).containsExactly(0L, 1L, 2L, 3L);
        assertThat(side.events())
            .containsExactly(AsyncEvent.Type.QUEUE_PAIR_FATAL, AsyncEvent.Type.QUEUE_PAIR_FATAL);
        assertThat(side.queuePair("bystander").failure()).hasMessageContaining("overran");
        assertThat(side.device().counters()).containsEntry("overruns", 1L);
      }
      assertThatIllegalStateException()
          .isThrownBy(() -> side.build("late", ON_THE_QUEUE))
          .withMessageContaining("overran");
    });
  }

  @Test
  @Tag("F-19")
  void anOverrunLeavesOtherQueuesOfTheDeviceWorking() throws Exception {
    connectTo(side -> side.device().completionQueue(4));
    connect("other", Shape.DEFAULT);
    flood();
    b.run(side -> side.awaitEvent(AsyncEvent.Type.COMPLETION_QUEUE_ERROR));

    deliver("other", PostFlags.NONE, 7);
    b.run(side ->
        side.expect(side.queuePair("other").receiveCompletions(), 7, CompletionStatus.SUCCESS));
  }

  @Test
  @Tag("CQ-5")
  void flushesNeverOverrun() throws Exception {
    b.run(side -> {
      side.put(side.device().newCompletionQueue(4));
      QueuePair queuePair = side.build(Side.MAIN, ON_THE_QUEUE);
      for (long id : range(0, SENT)) {
        queuePair.postReceive(id, side.region(), 0, 8);
      }
      queuePair.modify(QueuePairState.ERROR);

      assertThat(poll(side, 2 * SENT)).isEqualTo(listOf(range(0, SENT)));
      assertThat(poll(side, 1)).isEmpty();
      assertThat(side.events()).doesNotContain(AsyncEvent.Type.COMPLETION_QUEUE_ERROR);
    });
  }

  @Test
  @Tag("CQ-6")
  void aQueueThatIgnoresOverrunsLosesEntriesAndGoesOn() throws Exception {
    connectTo(side -> side.device().completionQueue(4).ignoreOverrun());
    deliver(range(0, SENT));
    b.run(side -> {
      List<Long> kept = poll(side, SENT);
      assertThat(kept).isNotEmpty().isSorted();
      if (side.isSoftware()) {
        assertThat(kept).containsExactly(0L, 1L, 2L, 3L);
      }
      assertThat(side.events()).doesNotContain(AsyncEvent.Type.COMPLETION_QUEUE_ERROR);
    });
    deliver(SENT);
    b.run(side -> side.received(SENT));
  }

  private void flood() throws Exception {
    b.run(side -> {
      for (long id : range(0, SENT)) {
        side.queuePair().postReceive(id, side.region(), 0, 8);
      }
    });
    a.run(side -> {
      for (long id : range(0, SENT)) {
        side.queuePair().postSend(id, side.region(), 0, 8);
      }
    });
  }
}
