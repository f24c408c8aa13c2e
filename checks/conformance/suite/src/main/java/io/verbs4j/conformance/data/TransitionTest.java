package io.verbs4j.conformance.data;

import static io.verbs4j.Attribute.ACCESS;
import static io.verbs4j.Attribute.ACK_TIMEOUT;
import static io.verbs4j.Attribute.ALTERNATE_PATH;
import static io.verbs4j.Attribute.CURRENT_STATE;
import static io.verbs4j.Attribute.INITIATOR_DEPTH;
import static io.verbs4j.Attribute.MIGRATION;
import static io.verbs4j.Attribute.NOTIFY_WHEN_DRAINED;
import static io.verbs4j.Attribute.PARTITION_INDEX;
import static io.verbs4j.Attribute.PATH;
import static io.verbs4j.Attribute.PEER_NUMBER;
import static io.verbs4j.Attribute.PORT;
import static io.verbs4j.Attribute.QUEUE_KEY;
import static io.verbs4j.Attribute.RECEIVE_SEQUENCE;
import static io.verbs4j.Attribute.RESPONDER_RESOURCES;
import static io.verbs4j.Attribute.RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_TIMER;
import static io.verbs4j.Attribute.SEND_SEQUENCE;
import static io.verbs4j.QueuePairState.ERROR;
import static io.verbs4j.QueuePairState.INIT;
import static io.verbs4j.QueuePairState.READY_TO_RECEIVE;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.QueuePairState.RESET;
import static io.verbs4j.QueuePairState.SEND_QUEUE_DRAINED;
import static io.verbs4j.QueuePairState.SEND_QUEUE_ERROR;
import static io.verbs4j.QueuePairType.RELIABLE_CONNECTED;
import static io.verbs4j.QueuePairType.UNRELIABLE_CONNECTED;
import static io.verbs4j.QueuePairType.UNRELIABLE_DATAGRAM;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.Transport;
import io.verbs4j.conformance.harness.Side;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Creating a queue pair, and the moves of its state machine. */
class TransitionTest extends DataPath {
  private static final Map<QueuePairState, Set<QueuePairState>> LEGAL =
      Map.of(
          RESET, Set.of(RESET, INIT),
          INIT, Set.of(RESET, INIT, READY_TO_RECEIVE, ERROR),
          READY_TO_RECEIVE, Set.of(RESET, READY_TO_SEND, ERROR),
          READY_TO_SEND, Set.of(RESET, READY_TO_SEND, SEND_QUEUE_DRAINED, ERROR),
          SEND_QUEUE_DRAINED, Set.of(RESET, READY_TO_SEND, SEND_QUEUE_DRAINED, ERROR),
          ERROR, Set.of(RESET, ERROR));

  @Test
  @Tag("QP-1")
  @Tag("QP-9")
  void aNewQueuePairIsReadyForReceivesAndAtLeastAsLargeAsAsked() throws Exception {
    a.run(side -> {
      QueuePair queuePair = side.builder().depth(5, 7).gatherEntries(2, 3).inlineBytes(20).build();
      assertThat(queuePair.state()).isEqualTo(INIT);
      assertThat(queuePair.type()).isEqualTo(RELIABLE_CONNECTED);
      assertThat(queuePair.sendDepth()).isGreaterThanOrEqualTo(5);
      assertThat(queuePair.receiveDepth()).isGreaterThanOrEqualTo(7);
      assertThat(queuePair.gatherEntries()).isGreaterThanOrEqualTo(2);
      assertThat(queuePair.scatterEntries()).isGreaterThanOrEqualTo(3);
      assertThat(queuePair.inlineBytes()).isGreaterThanOrEqualTo(20);
      assertThat(queuePair.number())
          .isBetween(1, 0xFF_FFFF)
          .isNotEqualTo(side.builder().build().number());
    });
  }

  @Test
  @Tag("QP-1")
  void sizesUpToTheDevicesLimitsAreTakenAndLargerOnesNameTheLimit() throws Exception {
    Map<Limit, Sizing> sizings =
        Map.of(
            Limit.QUEUE_DEPTH, QueuePairBuilder::depth,
            Limit.GATHER_ENTRIES, QueuePairBuilder::gatherEntries,
            Limit.INLINE_BYTES, QueuePairBuilder::inlineBytes);
    a.run(side -> {
      for (Map.Entry<Limit, Sizing> sizing : sizings.entrySet()) {
        int most = (int) limit(side, sizing.getKey());
        sizing.getValue().apply(side.builder(), most).build().close();
        for (int size : new int[] {most + 1, -1}) {
          assertThatIllegalArgumentException()
              .isThrownBy(() -> sizing.getValue().apply(side.builder(), size).build())
              .withMessageContaining(sizing.getKey().name());
        }
      }
    });
  }

  private interface Sizing extends Serializable {
    QueuePairBuilder apply(QueuePairBuilder builder, int size);
  }

  @Test
  @Tag("QP-1")
  void aQueuePairMayOnlySendOrOnlyReceive() throws Exception {
    connect(MAIN, (side, builder) -> builder.depth(1, 0), (side, builder) -> builder.depth(0, 1));

    assertCarriesAMessage(MAIN);
    b.run(side -> assertThat(side.queuePair().tryPostSend(1, side.region(), 0, 8)).isFalse());
  }

  @Test
  @Tag("IW-10")
  void iwarpHasOnlyReliableConnectionsThroughTheManager() throws Exception {
    a.run(side -> {
      Set<Feature> ofInfiniBand =
          Set.of(
              Feature.CONNECT_BY_HAND, Feature.UNRELIABLE_CONNECTED, Feature.UNRELIABLE_DATAGRAM);
      if (side.info().transport() == Transport.IWARP) {
        assertThat(side.info().features()).doesNotContainAnyElementsOf(ofInfiniBand);
      }
      for (QueuePairType type : List.of(UNRELIABLE_CONNECTED, UNRELIABLE_DATAGRAM)) {
        Throwable refusal = catchThrowable(() -> side.builder().type(type).build());
        assertThat(refusal == null).isEqualTo(side.info().has(Feature.valueOf(type.name())));
      }
    });
  }

  /** Builds the main queue pair at A, and keeps attributes that aim it at one at B. */
  private void prepare(QueuePairType type) throws Exception {
    needs(Feature.CONNECT_BY_HAND);
    if (type != RELIABLE_CONNECTED) {
      needs(Feature.valueOf(type.name()));
    }
    QueuePairAddress peer = b.call(side -> side.builder().type(type).build().address());
    a.run(side ->
        side.put(
            ByHand.towards(side.build(MAIN, (s, builder) -> builder.type(type)), peer)
                .with(ALTERNATE_PATH, ByHand.path(peer))
                .with(MIGRATION, Attribute.Migration.MIGRATED)
                .with(NOTIFY_WHEN_DRAINED, false)));
  }

  private static List<QueuePairState> reachable(Side side) {
    return Stream.of(QueuePairState.values())
        .filter(LEGAL::containsKey)
        .filter(state -> state != SEND_QUEUE_DRAINED || side.info().has(Feature.SEND_QUEUE_DRAIN))
        .toList();
  }

  @ParameterizedTest
  @EnumSource
  @Tag("QP-2")
  @Tag("QP-3")
  void exactlyTheLegalMovesSucceed(QueuePairType type) throws Exception {
    prepare(type);
    a.run(side -> {
      QueuePair queuePair = side.queuePair();
      Attributes all = side.get(Attributes.class);
      List<QueuePairState> goals = new ArrayList<>(reachable(side));
      goals.add(SEND_QUEUE_ERROR);
      for (QueuePairState from : reachable(side)) {
        for (QueuePairState to : goals) {
          ByHand.bringTo(queuePair, from, all);
          boolean legal = LEGAL.get(from).contains(to);
          if (legal) {
            ByHand.move(queuePair, to, all);
          } else {
            assertThatIllegalStateException()
                .isThrownBy(() -> ByHand.move(queuePair, to, all))
                .withMessageContaining(from + " to " + to);
          }
          assertThat(queuePair.query().get(CURRENT_STATE)).isEqualTo(legal ? to : from);
        }
      }
    });
  }

  @ParameterizedTest
  @EnumSource
  @Tag("QP-3")
  @Tag("QP-4")
  @Tag("QP-5")
  @Tag("QP-6")
  @Tag("QP-7")
  @Tag("QP-8")
  void eachMoveNeedsItsRequiredAttributesAndTakesOnlyItsOptionalOnes(QueuePairType type)
      throws Exception {
    prepare(type);
    a.run(side -> {
      for (QueuePairState from : reachable(side)) {
        for (QueuePairState to : reachable(side)) {
          if (LEGAL.get(from).contains(to)) {
            checkAttributes(side, from, to);
          }
        }
      }
    });
  }

  private static void checkAttributes(Side side, QueuePairState from, QueuePairState to)
      throws Exception {
    QueuePair queuePair = side.queuePair();
    Attributes all = side.get(Attributes.class).with(CURRENT_STATE, from);
    List<Attribute<?>> required = ByHand.required(queuePair.type(), from, to);
    List<Attribute<?>> taken = new ArrayList<>(required);
    taken.addAll(optional(queuePair.type(), from, to));
    ByHand.bringTo(queuePair, from, all);
    Attributes before = queuePair.query();
    for (Attribute<?> attribute : all.present()) {
      Attributes least = ByHand.only(all, required);
      if (required.contains(attribute) || !taken.contains(attribute)) {
        Attributes wrong =
            least.has(attribute)
                ? least.without(attribute)
                : least.with(ByHand.only(all, List.of(attribute)));
        assertThatIllegalArgumentException()
            .as("%s on the move from %s to %s", attribute, from, to)
            .isThrownBy(() -> queuePair.modify(to, wrong))
            .withMessageContaining(attribute.toString());
      }
    }
    assertThat(queuePair.query()).isEqualTo(before);
    // Few real devices can migrate paths.
    Attributes most = ByHand.only(all, taken);
    queuePair.modify(
        to, side.isSoftware() ? most : most.without(ALTERNATE_PATH).without(MIGRATION));
    assertThat(queuePair.state()).isEqualTo(to);
  }

  private static List<Attribute<?>> optional(
      QueuePairType type, QueuePairState from, QueuePairState to) {
    List<Attribute<?>> list = new ArrayList<>();
    boolean connected = type != UNRELIABLE_DATAGRAM;
    boolean reliable = type == RELIABLE_CONNECTED;
    Attribute<?> guard = connected ? ACCESS : QUEUE_KEY;
    if (to == INIT && from == INIT) {
      list.addAll(List.of(PARTITION_INDEX, PORT, guard));
    } else if (to == READY_TO_RECEIVE) {
      list.addAll(List.of(PARTITION_INDEX, guard));
      list.addAll(connected ? List.of(ALTERNATE_PATH) : List.of());
    } else if (to == READY_TO_SEND) {
      list.addAll(List.of(CURRENT_STATE, guard));
      list.addAll(connected ? List.of(ALTERNATE_PATH, MIGRATION) : List.of());
      list.addAll(reliable ? List.of(RNR_TIMER) : List.of());
    } else if (to == SEND_QUEUE_DRAINED && from == READY_TO_SEND) {
      list.add(NOTIFY_WHEN_DRAINED);
    } else if (to == SEND_QUEUE_DRAINED) {
      list.addAll(List.of(PARTITION_INDEX, guard));
      list.addAll(connected ? List.of(PATH, ALTERNATE_PATH, MIGRATION) : List.of());
      if (reliable) {
        list.addAll(List.of(PORT, ACK_TIMEOUT, RETRY_COUNT, RNR_RETRY_COUNT, RNR_TIMER));
        list.addAll(List.of(INITIATOR_DEPTH, RESPONDER_RESOURCES));
      }
    }
    return list;
  }

  @Test
  @Tag("QP-3")
  @Tag("QP-9")
  void aValueThatTheDeviceCannotTakeChangesNothing() throws Exception {
    prepare(RELIABLE_CONNECTED);
    a.run(side -> {
      Attributes all = side.get(Attributes.class);
      List<Attributes> wrong = new ArrayList<>();
      wrong.add(all.with(PATH, all.get(PATH).withGidIndex(255)));
      wrong.add(all.with(PATH, all.get(PATH).withPort(side.info().portCount() + 1)));
      if (side.device().port(1).needsGlobalRoute()) {
        wrong.add(all.with(PATH, AddressPath.toLid(1)));
      }
      if (limit(side, Limit.RESPONDER_RESOURCES) < 255) {
        wrong.add(all.with(RESPONDER_RESOURCES, 255));
      }
      for (Attributes attributes : wrong) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> ByHand.move(side.queuePair(), READY_TO_RECEIVE, attributes));
        assertThat(side.queuePair().state()).isEqualTo(INIT);
      }
      for (Attribute<Integer> number : List.of(PEER_NUMBER, SEND_SEQUENCE, RECEIVE_SEQUENCE)) {
        assertThatIllegalArgumentException().isThrownBy(() -> Attributes.of(number, 1 << 24));
      }
    });
  }
}
