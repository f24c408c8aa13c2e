package io.verbs4j.conformance.completion;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.WaitSet;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Task;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class WaitSetTest extends QueueConformance {
  private static final WaitSet.Handler IGNORE = (member, attachment) -> {};

  @BeforeEach
  void connectToAQueueInASet() throws Exception {
    connectTo(side -> side.device().completionQueue(16));
    b.run(side -> side.put(side.own(Rdma.newWaitSet())).add(queue(side), "queue"));
  }

  @Test
  @Tag(SELFTEST)
  void aQueueIsReportedForAsLongAsItHasEntries() throws Exception {
    b.run(side -> {
      assertThat(set(side).await(IGNORE, side.pause())).isZero();
      side.put(Task.start(side, () -> ready(side)).asleep());
    });
    deliver(1, 2);
    b.run(side -> {
      assertThat(side.get(Task.class).get()).isEqualTo(List.of("queue"));
      poll(side, 1);
      assertThat(ready(side)).containsExactly("queue");
      poll(side, 1);
      assertThat(set(side).poll(IGNORE)).isZero();
    });
  }

  @Test
  void entriesThatAThrowingHandlerLeftAreStillReported() throws Exception {
    deliver(1, 2);
    b.run(side -> {
      CompletionHandler faulty =
          completion -> {
            throw new ArithmeticException();
          };
      assertThrows(
          ArithmeticException.class,
          () ->
              set(side)
                  .await((member, attachment) -> queue(side).poll(faulty, 2), side.patience()));
      assertThat(ready(side)).containsExactly("queue");
      assertThat(poll(side, 2)).containsExactly(2L);
    });
  }

  @Test
  void oneSetCoversListenersConnectionsAndEventChannelsOfSeveralDevices() throws Exception {
    InetSocketAddress address =
        b.call(side -> {
          Listener listener = side.put(side.own(Rdma.open(side.options())).listen(side.anyPort()));
          set(side).add(listener, "listener");
          set(side).add(side.connection(), "connection");
          return listener.address();
        });
    Pending<Void> connecting =
        a.start(side ->
            assertThrows(
                RdmaException.class,
                () -> side.builder().build().connect(address, side.patience())));
    b.run(side -> {
      assertThat(ready(side)).containsExactly("listener");
      side.get(Listener.class).poll().reject();
    });
    connecting.get();

    a.run(side -> side.connection().disconnect());
    b.run(side -> {
      assertThat(ready(side)).containsExactly("connection");
      EventChannel events = side.own(Rdma.newEventChannel());
      set(side).add(events, "events");
      side.connection().migrate(events);
      assertThat(ready(side)).containsExactlyInAnyOrder("connection", "events");
    });
  }

  @Test
  void aWakeUpEndsTheWaitUnderWayOrElseOnlyTheNext() throws Exception {
    b.run(side -> {
      Task<Integer> waiting =
          Task.start(side, () -> set(side).await(IGNORE, Rdma.FOREVER)).asleep();
      set(side).wakeup();
      assertThat(waiting.get()).isZero();

      set(side).wakeup();
      set(side).wakeup();
      assertThat(Task.start(side, () -> set(side).await(IGNORE, Rdma.FOREVER)).get()).isZero();
      Task.start(side, () -> set(side).await(IGNORE, Rdma.FOREVER)).asleep();
    });
  }

  @Test
  void aReadyMemberThatIsAddedDuringAWaitEndsIt() throws Exception {
    b.run(side -> set(side).remove(queue(side)));
    deliver(1);
    b.run(side -> {
      Task<List<Object>> waiting = Task.start(side, () -> ready(side)).asleep();
      set(side).add(queue(side), "again");
      assertThat(waiting.get()).containsExactly("again");
    });
  }

  @Test
  void aClosedMemberLeavesTheSetAndAClosedSetLeavesItsMembers() throws Exception {
    b.run(side -> {
      CompletionQueue closing = side.device().newCompletionQueue(1);
      set(side).add(closing);
      assertThat(set(side).await(IGNORE, side.pause())).isZero();
      closing.close();
      assertThat(set(side).await(IGNORE, side.pause())).isZero();
      assertThatIllegalStateException().isThrownBy(() -> set(side).add(closing));

      set(side).close();
      assertThatIllegalStateException().isThrownBy(() -> set(side).poll(IGNORE));
    });
    deliver(1);
    b.run(side -> side.received(1));
  }

  @Test
  void aSecondAddOrASecondWaiterIsRefused() throws Exception {
    b.run(side -> {
      assertThatIllegalArgumentException().isThrownBy(() -> set(side).add(queue(side)));
      Task.start(side, () -> ready(side)).asleep();
      assertThatIllegalStateException()
          .isThrownBy(() -> set(side).poll(IGNORE))
          .withMessageContaining("already");
    });
  }

  @Test
  void aLoopThatOnlyPollsSeesAMemberThatHadLongBeenIdle() throws Exception {
    b.run(side -> {
      for (int i = 0; i < 20; i++) {
        set(side).add(side.device().newCompletionQueue(1));
      }
      for (int pass = 0; pass < 1000; pass++) {
        assertThat(set(side).poll(IGNORE)).isZero();
      }
    });
    deliver(1);
    b.run(side -> side.until("the queue to be reported", () -> set(side).poll(IGNORE) == 1));
  }

  @Test
  void aQueueInTwoSetsWakesBoth() throws Exception {
    b.run(side -> {
      WaitSet other = side.own(Rdma.newWaitSet());
      other.add(queue(side));
      side.put("one", Task.start(side, () -> set(side).await(IGNORE, Rdma.FOREVER)).asleep());
      side.put("other", Task.start(side, () -> other.await(IGNORE, Rdma.FOREVER)).asleep());
    });
    deliver(1);
    b.run(side -> {
      assertThat(side.get("one", Task.class).get()).isEqualTo(1);
      assertThat(side.get("other", Task.class).get()).isEqualTo(1);
    });
  }

  private static WaitSet set(Side side) {
    return side.get(WaitSet.class);
  }

  private static List<Object> ready(Side side) throws InterruptedException {
    List<Object> attachments = new ArrayList<>();
    set(side).await((member, attachment) -> attachments.add(attachment), Rdma.FOREVER);
    return attachments;
  }
}
