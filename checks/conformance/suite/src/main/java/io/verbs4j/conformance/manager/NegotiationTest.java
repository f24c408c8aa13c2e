package io.verbs4j.conformance.manager;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import io.verbs4j.conformance.harness.Bytes;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Query;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Terms;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the two ends tell each other while they connect. */
class NegotiationTest extends ManagerConformance {
  @ParameterizedTest
  @ValueSource(ints = {0, 1, Integer.MAX_VALUE})
  @Tag("CM-8")
  @Tag("CM-9")
  @Tag("F-14")
  @Tag(SELFTEST)
  void privateDataArrivesWithTheRequestTheAcceptanceAndTheRejection(int wanted) throws Exception {
    byte[] asked = Bytes.pattern(1, Math.min(wanted, shared(Limit.CONNECT_DATA_BYTES)));
    byte[] granted = Bytes.pattern(2, Math.min(wanted, shared(Limit.ACCEPT_DATA_BYTES)));
    byte[] refused = Bytes.pattern(3, Math.min(wanted, shared(Limit.REJECT_DATA_BYTES)));
    InetSocketAddress address = listen();

    Pending<RdmaException> attempt = failing(address);
    b.run(side -> request(side).reject(refused));
    assertPadded(attempt.get().privateData(), refused);

    a.run(side -> side.queuePair().reset());
    Pending<Void> connecting = connecting(address, options -> options.withPrivateData(asked));
    b.run(side -> {
      ConnectionRequest request = request(side);
      assertPadded(request.privateData(), asked);
      Connection connection =
          request.accept(
              side.queuePair(),
              ConnectionOptions.DEFAULT.withPrivateData(granted),
              side.patience());
      assertPadded(connection.privateData(), asked);
    });
    connecting.get();
    a.run(side -> assertPadded(side.connection().privateData(), granted));
  }

  @Test
  @Tag("CM-8")
  @Tag("F-13")
  void tooMuchPrivateDataIsRefusedAtOnceAndTheCallCanBeMadeAgain() throws Exception {
    InetSocketAddress address = listen();
    a.run(side ->
        assertRefusesOneByteMore(
            side,
            Limit.CONNECT_DATA_BYTES,
            56,
            data ->
                side.queuePair()
                    .connect(
                        address,
                        ConnectionOptions.DEFAULT.withPrivateData(data),
                        side.patience())));

    Pending<Void> connecting = connecting(address, Terms.DEFAULT);
    b.run(side -> {
      ConnectionRequest request = request(side);
      assertRefusesOneByteMore(side, Limit.REJECT_DATA_BYTES, 148, request::reject);
      assertRefusesOneByteMore(
          side,
          Limit.ACCEPT_DATA_BYTES,
          196,
          data ->
              request.accept(
                  side.queuePair(),
                  ConnectionOptions.DEFAULT.withPrivateData(data),
                  side.patience()));
      request.accept(side.queuePair(), side.patience());
    });
    connecting.get();
    exchange();
  }

  @Test
  @Tag("CM-12")
  void aReadDepthAboveTheDevicesLimitIsRefused() throws Exception {
    a.run(side -> {
      int issued = (int) side.info().limit(Limit.INITIATOR_DEPTH);
      int served = (int) side.info().limit(Limit.RESPONDER_RESOURCES);
      // 255 asks for the maximum, so a device with a limit of 254 or more refuses only 256.
      assertThatIllegalArgumentException()
          .isThrownBy(() ->
              side.device()
                  .newConnection(
                      PortSpace.RELIABLE,
                      ConnectionOptions.DEFAULT.withInitiatorDepth(
                          issued < 254 ? issued + 1 : 256)))
          .withMessageContaining("initiator depth");
      assertThatIllegalArgumentException()
          .isThrownBy(() ->
              side.device()
                  .newConnection(
                      PortSpace.RELIABLE,
                      ConnectionOptions.DEFAULT.withResponderResources(
                          served < 254 ? served + 1 : 256)))
          .withMessageContaining("responder resources");
    });
  }

  @Test
  @Tag("CM-12")
  @Tag("CM-13")
  @Tag(SELFTEST)
  void byDefaultEachDirectionGetsTheMostThatBothDevicesAllow() throws Exception {
    int fromA = Math.min(limit(a, Limit.INITIATOR_DEPTH), limit(b, Limit.RESPONDER_RESOURCES));
    int fromB = Math.min(limit(b, Limit.INITIATOR_DEPTH), limit(a, Limit.RESPONDER_RESOURCES));
    connect();
    assertDepths(fromA, fromB);
  }

  @Test
  @Tag("CM-13")
  void aRequestShowsTheDepthsSwappedAndAPlainAcceptTakesThem() throws Exception {
    Pending<Void> connecting =
        connecting(listen(), options -> options.withInitiatorDepth(3).withResponderResources(2));
    b.run(side -> {
      ConnectionRequest request = request(side);
      assertThat(request.responderResources()).isEqualTo(3);
      assertThat(request.initiatorDepth()).isEqualTo(2);
      side.put(request.accept(side.queuePair(), side.patience()));
    });
    connecting.get();
    assertDepths(3, 2);
  }

  @Test
  @Tag("CM-13")
  void theAcceptorMayLowerTheDepthsButNotRaiseItsOwn() throws Exception {
    Pending<Void> connecting =
        connecting(listen(), options -> options.withInitiatorDepth(4).withResponderResources(3));
    b.run(side -> {
      ConnectionRequest request = request(side);
      assertThatIllegalArgumentException()
          .isThrownBy(() ->
              request.accept(
                  side.queuePair(),
                  ConnectionOptions.DEFAULT.withInitiatorDepth(4),
                  side.patience()))
          .withMessageContaining("above the 3");
      side.put(
          request.accept(
              side.queuePair(),
              ConnectionOptions.DEFAULT.withInitiatorDepth(2).withResponderResources(1),
              side.patience()));
    });
    connecting.get();
    assertDepths(1, 2);
  }

  @Test
  @Tag("CM-14")
  @Needs(Feature.RNR_RETRY)
  void theConnectorsRetryCountHoldsForBothAndEachRnrCountForThePeer() throws Exception {
    a.run(side -> side.build(Side.MAIN, Shape.DEFAULT));
    b.run(side -> side.build(Side.MAIN, Shape.DEFAULT));
    join(
        a,
        b,
        Side.MAIN,
        options -> options.withRetryCount(5).withRnrRetryCount(3),
        options -> options.withRetryCount(2).withRnrRetryCount(0));

    Query<List<Integer>> counts =
        side -> {
          Attributes set = side.queuePair().query();
          return List.of(set.get(Attribute.RETRY_COUNT), set.get(Attribute.RNR_RETRY_COUNT));
        };
    assertThat(a.call(counts)).containsExactly(5, 0);
    assertThat(b.call(counts)).containsExactly(5, 3);
    a.run(side -> {
      side.queuePair().postSend(1, side.region(), 0, 8);
      side.expect(side.queuePair().sendCompletions(), 1, CompletionStatus.RNR_RETRY_EXCEEDED);
    });
  }

  @Test
  @Tag("CM-14")
  @Needs(Feature.RNR_RETRY)
  void timersAndTheTypeOfServiceReachTheQueuePair() throws Exception {
    Duration rnr = Duration.ofNanos(2_560_000);
    Duration ack = Duration.ofNanos(4096L << 19);
    Pending<Void> connecting =
        connecting(
            listen(),
            options -> options.withRnrTimer(rnr).withAckTimeout(ack).withTypeOfService(0x68));
    b.run(side -> {
      accept(side);
      // librdmacm would set 655 ms.
      assertThat(side.queuePair().query().get(Attribute.RNR_TIMER))
          .isLessThan(Duration.ofMillis(1));
    });
    connecting.get();
    a.run(side -> {
      Attributes set = side.queuePair().query();
      assertThat(set.get(Attribute.RNR_TIMER)).isEqualTo(rnr);
      assertThat(set.get(Attribute.ACK_TIMEOUT)).isEqualTo(ack);
      assertThat(set.get(Attribute.PATH).trafficClass()).isEqualTo(0x68);
    });
    exchange();
  }

  private interface Carrier {
    void send(byte[] privateData) throws Exception;
  }

  private static void assertRefusesOneByteMore(
      Side side, Limit limit, int onInfiniBand, Carrier call) {
    int most = (int) side.info().limit(limit);
    Transport transport = side.info().transport();
    if (transport == Transport.ROCE || transport == Transport.INFINIBAND) {
      assertThat(most).isEqualTo(onInfiniBand);
    }
    assertThat(most).isGreaterThanOrEqualTo(onInfiniBand);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> call.send(new byte[most + 1]))
        .withMessageContainingAll(limit.name(), "to " + most);
  }

  private int shared(Limit limit) throws Exception {
    return Math.min(limit(a, limit), limit(b, limit));
  }

  private void assertDepths(int fromA, int fromB) throws Exception {
    Query<List<Integer>> depths =
        side ->
            List.of(
                side.connection().initiatorDepth(),
                side.connection().responderResources(),
                side.queuePair().query().get(Attribute.INITIATOR_DEPTH));
    assertThat(a.call(depths)).containsExactly(fromA, fromB, inEffect(a, fromA));
    assertThat(b.call(depths)).containsExactly(fromB, fromA, inEffect(b, fromB));
  }

  /** Kernel drivers for InfiniBand and RoCE round a depth up to a power of two. */
  private static int inEffect(End end, int depth) {
    boolean rounds = !end.isSoftware() && end.transport() != Transport.IWARP;
    return rounds && depth > 0 ? Integer.highestOneBit(2 * depth - 1) : depth;
  }
}
