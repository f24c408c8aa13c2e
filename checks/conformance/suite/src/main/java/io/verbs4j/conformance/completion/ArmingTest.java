package io.verbs4j.conformance.completion;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.CompletionChannel;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.Rdma;
import io.verbs4j.WaitSet;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Task;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class ArmingTest extends QueueConformance {
  @BeforeEach
  void connectToAQueueWithAChannel() throws Exception {
    connectTo(side ->
        side.device()
            .completionQueue(64)
            .channel(side.put(side.device().newCompletionChannel()))
            .attachment("context"));
  }

  @Test
  @Tag("ARM-1")
  @Tag(SELFTEST)
  void onlyAnArmedQueueRaisesAnEventAndOnlyOne() throws Exception {
    deliver(1);
    b.run(ArmingTest::expectNoEvent);

    b.run(side -> queue(side).arm());
    deliver(2);
    b.run(ArmingTest::expectEvent);

    deliver(3);
    b.run(ArmingTest::expectNoEvent);
  }

  @Test
  @Tag("ARM-2")
  void entriesFromBeforeTheArmingRaiseNothing() throws Exception {
    deliver(1);
    b.run(side -> {
      queue(side).arm();
      expectNoEvent(side);
    });
    deliver(2);
    b.run(ArmingTest::expectEvent);
  }

  @Test
  @Tag("ARM-2")
  void anEventMayFindTheQueueEmpty() throws Exception {
    b.run(side -> queue(side).arm());
    deliver(1);
    b.run(side -> {
      side.received(1);
      expectEvent(side);
      assertThat(poll(side, 1)).isEmpty();
    });
  }

  @Test
  @Tag("ARM-3")
  @Tag(SELFTEST)
  void aSolicitedArmWaitsForASolicitedReceive() throws Exception {
    b.run(side -> queue(side).armSolicited());
    deliver(1);
    b.run(ArmingTest::expectNoEvent);

    deliver(Side.MAIN, PostFlags.SOLICITED, 2);
    b.run(side -> {
      expectEvent(side);
      assertThat(poll(side, 8)).containsExactly(1L, 2L);
    });
  }

  @Test
  @Tag("ARM-3")
  void aSolicitedArmIgnoresItsOwnSolicitedSend() throws Exception {
    deliver(1);
    a.run(side -> side.queuePair().postReceive(2, side.region(), 0, 8));
    b.run(side -> {
      side.received(1);
      queue(side).armSolicited();
      side.queuePair().postSend(3, side.region(), 0, 8, PostFlags.SOLICITED);
      side.sent(3);
      expectNoEvent(side);
    });
  }

  @Test
  @Tag("ARM-3")
  void aSolicitedArmFiresForAFailure() throws Exception {
    b.run(side -> {
      side.queuePair().postReceive(1, side.region(), 0, 8);
      queue(side).armSolicited();
    });
    a.run(side -> side.queuePair().postSend(2, side.region(), 0, 9));
    b.run(side -> {
      expectEvent(side);
      assertThat(side.next(queue(side)).status()).isNotEqualTo(CompletionStatus.SUCCESS);
    });
  }

  @Test
  @Tag("ARM-4")
  void armingForAnyEntryWidensASolicitedArm() throws Exception {
    b.run(side -> {
      queue(side).armSolicited();
      queue(side).arm();
    });
    deliver(1);
    b.run(ArmingTest::expectEvent);
  }

  @Test
  @Tag("ARM-4")
  void aSolicitedArmDoesNotNarrowAPendingOneButStandsAloneAfterIt() throws Exception {
    b.run(side -> {
      queue(side).arm();
      queue(side).armSolicited();
    });
    deliver(1);
    b.run(side -> {
      expectEvent(side);
      queue(side).armSolicited();
    });
    deliver(2);
    b.run(ArmingTest::expectNoEvent);
  }

  @Test
  @Tag("ARM-5")
  void anEventGivesTheQueueTakesNoEntryAndMergesWithUnreadOnes() throws Exception {
    for (long id = 1; id <= 3; id++) {
      b.run(side -> queue(side).arm());
      deliver(id);
    }
    b.run(side -> {
      assertThat(poll(side, 1)).containsExactly(1L);
      assertThat(channel(side).await(side.patience()).attachment()).isEqualTo("context");
      expectNoEvent(side);
      assertThat(poll(side, 8)).containsExactly(2L, 3L);
    });
  }

  @Test
  @Tag("ARM-6")
  void aChannelIsReadyForAsLongAsAnEventIsPending() throws Exception {
    b.run(side -> {
      side.put(side.own(Rdma.newWaitSet())).add(channel(side));
      queue(side).arm();
      assertThat(channel(side).poll()).isNull();
      assertThat(side.get(WaitSet.class).poll((member, attachment) -> {})).isZero();
    });
    deliver(1);
    b.run(side -> {
      WaitSet set = side.get(WaitSet.class);
      assertThat(set.await((member, attachment) -> {}, side.patience())).isOne();
      assertThat(set.poll((member, attachment) -> {})).isOne();
      assertThat(channel(side).poll()).isSameAs(queue(side));
      assertThat(set.poll((member, attachment) -> {})).isZero();
    });
  }

  @Test
  @Tag("ARM-7")
  void aQueueWithNoChannelCannotBeArmed() throws Exception {
    a.run(side -> {
      CompletionQueue queue = side.queuePair().sendCompletions();
      assertThatIllegalStateException().isThrownBy(queue::arm).withMessageContaining("no channel");
      assertThatIllegalStateException().isThrownBy(queue::armSolicited);
    });
  }

  @Test
  @Tag("ARM-3")
  void awaitSeesEveryEntryAndLeavesASolicitedArmPending() throws Exception {
    b.run(side -> {
      queue(side).armSolicited();
      side.put(Task.start(side, () -> side.received(1)).asleep());
    });
    deliver(1);
    b.run(side -> {
      side.get(Task.class).get();
      // A real device has one arm, and its entries do not say whether they were solicited.
      if (side.isSoftware()) {
        expectNoEvent(side);
      }
    });
    deliver(Side.MAIN, PostFlags.SOLICITED, 2);
    b.run(ArmingTest::expectEvent);
  }

  @Test
  @Tag("OBJ-3")
  void aChannelThatRefusedToCloseStillDelivers() throws Exception {
    b.run(side -> {
      queue(side).arm();
      assertThatIllegalStateException()
          .isThrownBy(channel(side)::close)
          .withMessageContaining(queue(side).toString());
    });
    deliver(1);
    b.run(ArmingTest::expectEvent);
  }

  @Test
  @Tag("OBJ-5")
  @Tag("F-9")
  void closingAQueueWithdrawsItsUnreadEvent() throws Exception {
    b.run(side -> queue(side).arm());
    deliver(1, 2);
    b.run(side -> {
      side.received(1);
      side.queuePair().close();
      queue(side).close();
      expectNoEvent(side);
    });
  }

  @Test
  @Tag("CQ-3")
  void oneChannelServesManyQueuesAndNamesOnlyThoseWithNews() throws Exception {
    for (String name : List.of("first", "second", "third")) {
      connect(
          name,
          Shape.DEFAULT,
          (side, builder) -> {
            CompletionQueue queue =
                side.device().completionQueue(8).channel(channel(side)).attachment(name).build();
            queue.arm();
            return builder.completions(queue);
          });
    }
    deliver("third", PostFlags.NONE, 1);
    deliver("first", PostFlags.NONE, 2);
    b.run(side -> {
      Object one = channel(side).await(side.patience()).attachment();
      Object other = channel(side).await(side.patience()).attachment();
      assertThat(List.of(one, other)).containsExactlyInAnyOrder("first", "third");
      expectNoEvent(side);
    });
  }

  private static CompletionChannel channel(Side side) {
    return side.get(CompletionChannel.class);
  }

  private static void expectEvent(Side side) throws InterruptedException {
    assertThat(channel(side).await(side.patience())).isSameAs(queue(side));
  }

  private static void expectNoEvent(Side side) throws InterruptedException {
    assertThat(channel(side).await(side.pause())).isNull();
  }
}
