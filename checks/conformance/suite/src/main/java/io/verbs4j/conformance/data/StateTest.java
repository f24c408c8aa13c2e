package io.verbs4j.conformance.data;

import static io.verbs4j.Attribute.NOTIFY_WHEN_DRAINED;
import static io.verbs4j.CompletionStatus.FLUSHED;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.QueuePairState.ERROR;
import static io.verbs4j.QueuePairState.READY_TO_RECEIVE;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.QueuePairState.RESET;
import static io.verbs4j.QueuePairState.SEND_QUEUE_DRAINED;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.AsyncEvent;
import io.verbs4j.Attributes;
import io.verbs4j.Feature;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Terms;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What each state does with requests. */
class StateTest extends DataPath {
  @Test
  @Tag("ST-1")
  @Tag("ST-2")
  void sendsNeedAConnectionAndReceivesOnlyInit() throws Exception {
    a.run(side -> {
      side.build(MAIN, Shape.DEFAULT).modify(RESET);
      assertThatIllegalStateException()
          .isThrownBy(() -> receive(side, 1, 0, 8))
          .withMessageContaining("RESET");
      assertTakesNoSend(side);
      side.queuePair().reset();
      assertTakesNoSend(side);
    });
    b.run(side -> side.build(MAIN, Shape.DEFAULT).postReceive(2, side.region(), 0, 8));
    join(a, b, MAIN, Terms.DEFAULT, Terms.DEFAULT);

    a.run(side -> {
      send(side, 3, 0, 5);
      side.sent(3);
    });
    assertThat(b.call(side -> side.received(2)).length()).isEqualTo(5);
  }

  @Test
  @Needs(Feature.CONNECT_BY_HAND)
  @Tag("ST-1")
  void readyToReceiveTakesNoSend() throws Exception {
    ByHand.connect(a, ByHand.Tuning.NONE, b, ByHand.Tuning.NONE, READY_TO_RECEIVE);

    b.run(StateTest::assertTakesNoSend);
  }

  private static void assertTakesNoSend(Side side) {
    assertThatIllegalStateException()
        .isThrownBy(() -> send(side, 1, 0, 8))
        .withMessageContaining(side.queuePair().state().name());
  }

  @Test
  @Tag("ST-4")
  @Tag(SELFTEST)
  void theErrorStateFlushesReceivesAndWhateverIsPostedLater() throws Exception {
    connect();
    a.run(side -> {
      receive(side, 1, 0, 8);
      receive(side, 2, 0, 8);
      side.queuePair().modify(ERROR);
      receive(side, 3, 0, 8);
      batch(side).send(4).unsignalled().write(5, 0, 0).post();

      expectRun(side, receives(side), 1, 3, FLUSHED);
      expectRun(side, sends(side), 4, 2, FLUSHED);
      side.expectNothing(receives(side));
    });
  }

  @Test
  @Needs(Feature.RNR_RETRY)
  @Tag("ST-4")
  @Tag(SELFTEST)
  void theErrorStateFlushesWaitingSendsInOrderAndNoneArrivesLater() throws Exception {
    connectByHand(MAIN, Shape.DEFAULT);
    a.run(side -> {
      batch(side).send(1).unsignalled().send(2).send(3).unsignalled().post();
      side.expectNothing(sends(side));
      side.queuePair().modify(ERROR);
      expectRun(side, sends(side), 1, 3, FLUSHED);
    });

    b.run(side -> {
      linger(side);
      receive(side, 4, 0, 8);
      side.expectNothing(receives(side));
    });
  }

  @Test
  @Needs(Feature.RNR_RETRY)
  @Tag("ST-5")
  void resetDiscardsRequestsWithNoCompletionAndFreesTheirSlots() throws Exception {
    connectByHand(MAIN, (side, builder) -> builder.depth(4));
    a.run(side -> {
      for (int id = 0; id < side.queuePair().sendDepth(); id++) {
        send(side, id, 0, 8);
      }
      for (int id = 0; id < side.queuePair().receiveDepth(); id++) {
        receive(side, id, 0, 8);
      }
    });
    assertReconnectsAfterReset(side -> {
      side.expectNothing(sends(side));
      side.expectNothing(receives(side));
    });
  }

  @Test
  @Tag("QP-10")
  @Tag(SELFTEST)
  void queuePairsOfAnEndedConnectionConnectAgainThroughTheManager() throws Exception {
    connect();
    for (int round = 0; round < 3; round++) {
      assertCarriesAMessage(MAIN);
      a.run(side -> side.connection().disconnect());
      for (End end : List.of(b, a)) {
        end.run(side -> {
          awaitError(side, MAIN);
          side.connection().close();
          side.queuePair().reset();
        });
      }
      join(a, b, MAIN, Terms.DEFAULT, Terms.DEFAULT);
    }
    assertCarriesAMessage(MAIN);
  }

  @Test
  @Needs(Feature.SEND_QUEUE_DRAIN)
  @Tag("ST-6")
  @Tag(SELFTEST)
  void aDrainedSendQueueHoldsNewSendsWhileReceivesGoOn() throws Exception {
    connect();
    RemoteRegion target = b.call(side -> Exposure.ALLOCATED.open(side, 16));
    b.run(side -> receive(side, 5, 0, 8));
    a.run(side -> {
      OneSided.WRITE.warm(side, target);
      side.queuePair().modify(SEND_QUEUE_DRAINED);
      OneSided.WRITE.post(side, 1, target, 8);
      send(side, 2, 0, 8);
    });
    assertCarriesAMessage(b, a, MAIN);
    b.run(side -> {
      side.expectNothing(receives(side));
      assertZero(Exposure.target(side), 8, 8);
    });

    a.run(side -> {
      assertThat(side.events()).isEmpty();
      side.queuePair().modify(READY_TO_SEND);
      expectRun(side, sends(side), 1, 2, SUCCESS);
    });
    b.run(side -> side.received(5));
  }

  @Test
  @Needs({Feature.SEND_QUEUE_DRAIN, Feature.RNR_RETRY})
  @Tag("ST-6")
  void theDrainedEventComesOnceStartedSendsHaveFinished() throws Exception {
    connect();
    a.run(side -> {
      send(side, 1, 0, 8);
      side.expectNothing(sends(side));
      side.queuePair().modify(SEND_QUEUE_DRAINED, Attributes.of(NOTIFY_WHEN_DRAINED, true));
      assertThat(side.events()).isEmpty();
    });
    b.run(side -> receive(side, 2, 0, 8));

    a.run(side -> {
      assertThat(side.awaitEvent(AsyncEvent.Type.SEND_QUEUE_DRAINED).queuePair())
          .isSameAs(side.queuePair());
      side.sent(1);
      assertThat(side.events()).isEmpty();
    });
  }
}
