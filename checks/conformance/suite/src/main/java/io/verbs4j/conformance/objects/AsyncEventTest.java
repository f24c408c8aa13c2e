package io.verbs4j.conformance.objects;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.AsyncEvent;
import io.verbs4j.Feature;
import io.verbs4j.QueuePairState;
import io.verbs4j.Rdma;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.WaitSet;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Task;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Uses the one event that every device raises on demand: a shared queue that reaches its limit. */
@Needs(Feature.SHARED_RECEIVE_QUEUE)
class AsyncEventTest extends Conformance {
  private static final int READERS = 4;

  @BeforeEach
  void connectToASharedQueue() throws Exception {
    connect(
        Side.MAIN,
        Shape.DEFAULT,
        (side, builder) ->
            builder.sharedReceiveQueue(side.put(side.domain().newSharedReceiveQueue(4))));
  }

  @Test
  @Tag("OBJ-8")
  void anEventNamesOneObject() throws Exception {
    reachTheLimit();
    b.run(side -> {
      AsyncEvent event = side.awaitEvent(AsyncEvent.Type.SHARED_QUEUE_LIMIT_REACHED);
      assertThat(event.code()).isEqualTo(15);
      assertThat(event.sharedReceiveQueue()).isSameAs(side.get(SharedReceiveQueue.class));
      assertThat(event.queuePair()).isNull();
      assertThat(event.completionQueue()).isNull();
      assertThat(event.port()).isZero();
      assertThat(side.events()).doesNotContain(event.type());
    });
  }

  @Test
  @Tag("OBJ-8")
  void eachEventGoesToExactlyOneOfTheWaitingThreads() throws Exception {
    b.run(side -> {
      AtomicInteger woken = side.put(new AtomicInteger());
      for (int i = 0; i < READERS; i++) {
        Task.start(
                side,
                () -> {
                  side.awaitEvent(AsyncEvent.Type.SHARED_QUEUE_LIMIT_REACHED);
                  return woken.incrementAndGet();
                })
            .asleep();
      }
    });
    for (int raised = 1; raised <= READERS; raised++) {
      int expected = raised;
      reachTheLimit();
      b.run(side -> {
        AtomicInteger woken = side.get(AtomicInteger.class);
        side.until("a reader to wake", () -> woken.get() >= expected);
        Thread.sleep(side.pause());
        assertThat(woken).hasValue(expected);
      });
    }
  }

  @Test
  @Tag("OBJ-5")
  @Tag("F-9")
  void closingAnObjectWithdrawsItsUnreadEvents() throws Exception {
    reachTheLimit();
    b.run(side -> {
      try (WaitSet set = Rdma.newWaitSet()) {
        set.add(side.device().events());
        assertThat(set.await((member, attachment) -> {}, side.patience())).isOne();
      }
      // That raises an event which names the queue pair, too.
      side.queuePair().modify(QueuePairState.ERROR);

      side.queuePair().close();
      side.get(SharedReceiveQueue.class).close();

      assertThat(side.events()).isEmpty();
    });
  }

  @Test
  @Tag("OBJ-5")
  void anEventThatWasHandedOutDoesNotHoldUpClosing() throws Exception {
    reachTheLimit();
    b.run(side -> {
      AsyncEvent kept = side.awaitEvent(AsyncEvent.Type.SHARED_QUEUE_LIMIT_REACHED);
      side.queuePair().close();
      kept.sharedReceiveQueue().close();
      assertThat(kept.sharedReceiveQueue().isOpen()).isFalse();
    });
  }

  private void reachTheLimit() throws Exception {
    b.run(side -> {
      side.get(SharedReceiveQueue.class).postReceive(1, side.region(), 0, 8);
      side.get(SharedReceiveQueue.class).arm(1);
    });
    a.run(side -> {
      side.queuePair().postSend(2, side.region(), 0, 8);
      side.sent(2);
    });
    b.run(side -> side.received(1));
  }
}
