package io.verbs4j.conformance.data;

import static io.verbs4j.Attribute.ACK_TIMEOUT;
import static io.verbs4j.Attribute.CURRENT_STATE;
import static io.verbs4j.Attribute.INITIATOR_DEPTH;
import static io.verbs4j.Attribute.PATH;
import static io.verbs4j.Attribute.PATH_MTU;
import static io.verbs4j.Attribute.QUEUE_KEY;
import static io.verbs4j.Attribute.RECEIVE_SEQUENCE;
import static io.verbs4j.Attribute.RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_TIMER;
import static io.verbs4j.Attribute.SEND_SEQUENCE;
import static io.verbs4j.CompletionStatus.FLUSHED;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.QueuePairState.INIT;
import static io.verbs4j.QueuePairState.READY_TO_RECEIVE;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Bytes.setWord;
import static io.verbs4j.conformance.harness.Bytes.word;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.AsyncEvent;
import io.verbs4j.Attributes;
import io.verbs4j.Feature;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Query;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Queue pairs that are connected with no connection manager. */
@Needs(Feature.CONNECT_BY_HAND)
class ConnectByHandTest extends DataPath {
  @Test
  @Tag("QP-5")
  @Tag("QP-6")
  @Tag(SELFTEST)
  void exchangingAddressesGivesAConnectionThatCarriesEverything() throws Exception {
    connectByHand(MAIN, Shape.DEFAULT);

    assertCarriesAMessage(b, a, MAIN);
    assertCarriesAMessage(a, b, MAIN);
    for (List<End> pair : List.of(List.of(a, b), List.of(b, a))) {
      RemoteRegion target = pair.get(1).call(side -> Exposure.ALLOCATED.open(side, 8));
      pair.get(0)
          .run(side -> {
            OneSided.WRITE.warm(side, target);
            setWord(side.region(), 8, 0);
            side.queuePair().postRead(1, side.region(), 8, 8, target, 0);
            side.sent(1);
            assertThat(word(side.region(), 8)).isEqualTo(OneSided.MARK);
          });
    }
  }

  @Test
  @Tag("QP-5")
  void aQueuePairMayBeConnectedToItselfOrToAnotherOfItsDevice() throws Exception {
    a.run(side -> {
      QueuePair alone = side.build(MAIN, Shape.DEFAULT);
      alone.connect(alone.address());
      QueuePair first = side.builder().build();
      QueuePair second = side.builder().build();
      first.connect(second.address());
      second.connect(first.address());
      for (List<QueuePair> pair : List.of(List.of(alone, alone), List.of(first, second))) {
        int seed = pair.get(0).number();
        fill(side.region(), 0, 9000, seed);
        pair.get(1).postReceive(1, side.region(), 10_000, 9000);
        pair.get(0).postSend(2, side.region(), 0, 9000);
        pair.get(0).postRead(3, side.region(), 20_000, 9000, side.region().remote(), 10_000);
        side.expect(pair.get(1).receiveCompletions(), 1, SUCCESS);
        expectRun(side, pair.get(0).sendCompletions(), 2, 2, SUCCESS);
        assertFilled(side.region(), 20_000, 9000, seed);
      }
    });
  }

  @Test
  @Tag("QP-5")
  @Tag("QP-6")
  @Tag("QP-7")
  void whatWasSetCanBeReadBack() throws Exception {
    int gidIndex = a.call(side -> side.device().port(1).gids().getFirst().index());
    ByHand.Tuning chosen =
        all ->
            all.with(
                    PATH, all.get(PATH).withGidIndex(gidIndex).withHopLimit(9).withTrafficClass(32))
                .with(PATH_MTU, 512)
                .with(SEND_SEQUENCE, 0x12_3456)
                .with(RECEIVE_SEQUENCE, 0xAB_CDEF)
                .with(INITIATOR_DEPTH, 2)
                .with(RNR_TIMER, Duration.ofNanos(1_280_000))
                .with(ACK_TIMEOUT, Duration.ofNanos(4096L << 17))
                .with(RETRY_COUNT, 5)
                .with(RNR_RETRY_COUNT, 3);
    ByHand.connect(a, chosen, b, ByHand.Tuning.NONE, INIT);

    a.run(side -> {
      Attributes set = side.get(Attributes.class).without(QUEUE_KEY);
      assertThat(side.queuePair().query()).isEqualTo(set.with(CURRENT_STATE, READY_TO_SEND));

      Attributes change = Attributes.of(RNR_TIMER, Duration.ofNanos(20_000));
      assertThatIllegalStateException()
          .isThrownBy(() ->
              side.queuePair().modify(READY_TO_SEND, change.with(CURRENT_STATE, READY_TO_RECEIVE)));
      side.queuePair().modify(READY_TO_SEND, change);
      assertThat(side.queuePair().query())
          .isEqualTo(set.with(change).with(CURRENT_STATE, READY_TO_SEND));
    });
  }

  @Test
  @Tag("QP-9")
  void sequenceNumbersWrapInMidMessage() throws Exception {
    ByHand.Tuning nearTheEnd =
        all ->
            all.with(SEND_SEQUENCE, 0xFF_FFFD)
                .with(RECEIVE_SEQUENCE, 0xFF_FFFD)
                .with(PATH_MTU, 256);
    ByHand.connect(a, nearTheEnd, b, nearTheEnd);

    assertCarries(10_000);
    assertCarriesAMessage(a, b, MAIN);
  }

  @Test
  @Tag("F-26")
  void peersWithDifferentMtusConnectWithTheSmaller() throws Exception {
    QueuePairAddress ofA = a.call(side -> side.build(MAIN, Shape.DEFAULT).address());
    QueuePairAddress ofB = b.call(side -> side.build(MAIN, Shape.DEFAULT).address());
    int smaller = Math.min(ofA.mtu(), ofB.mtu()) / 4;
    Query<Integer> pathMtu = side -> side.queuePair().query().get(PATH_MTU);
    a.run(side -> side.queuePair().connect(withMtu(ofB, smaller)));
    b.run(side -> side.queuePair().connect(withMtu(ofA, smaller)));

    assertThat(List.of(a.call(pathMtu), b.call(pathMtu))).containsOnly(smaller);
    assertCarries(10_000);
  }

  private static QueuePairAddress withMtu(QueuePairAddress address, int mtu) {
    return new QueuePairAddress(
        address.gid(), address.lid(), address.number(), address.sequence(), mtu);
  }

  private void assertCarries(int size) throws Exception {
    b.run(side -> receive(side, 1, 0, size));
    a.run(side -> {
      fill(side.region(), 0, size, 1);
      send(side, 2, 0, size);
      side.sent(2);
    });
    b.run(side -> {
      side.received(1);
      assertFilled(side.region(), 0, size, 1);
    });
  }

  @Test
  @Tag("QP-10")
  void queuePairsThatFailedConnectAgainAndCarryNothingOld() throws Exception {
    connectByHand(MAIN, Shape.DEFAULT);
    RemoteRegion target = b.call(side -> Exposure.ALLOCATED.open(side, 8));
    for (int round = 0; round < 3; round++) {
      a.run(side -> {
        OneSided.WRITE.warm(side, target);
        batch(side).write(1, 0, 0).buffer(side.region(), 0, 8).send(2).post();
      });
      assertAccessRefused(MAIN, 1);
      a.run(side -> side.expect(sends(side), 2, FLUSHED));

      assertReconnectsAfterReset(side -> assertThat(side.queuePair().failure()).isNull());
    }
  }

  @Test
  @Tag("ST-3")
  void readyToReceiveIsEnoughToTakeSendsAndAnswerReads() throws Exception {
    ByHand.connect(a, ByHand.Tuning.NONE, b, ByHand.Tuning.NONE, READY_TO_RECEIVE);
    RemoteRegion source = b.call(side -> side.region().remote());
    assertThat(b.call(Side::events)).isEmpty();

    assertCarriesAMessage(MAIN);
    a.run(side -> OneSided.READ.warm(side, source));
    b.run(side -> {
      assertThat(side.queuePair().state()).isEqualTo(READY_TO_RECEIVE);
      assertThat(side.events()).containsExactly(AsyncEvent.Type.COMMUNICATION_ESTABLISHED);
    });
  }
}
