package io.verbs4j.conformance.manager;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.DatagramPeer;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.conformance.harness.Bytes;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("CM-17")
@Needs(Feature.UNRELIABLE_DATAGRAM)
class DatagramLookupTest extends ManagerConformance {
  private static final Shape DATAGRAM =
      (side, builder) -> builder.type(QueuePairType.UNRELIABLE_DATAGRAM);

  @Test
  @Tag("CM-4")
  @Tag("CM-8")
  @Tag(SELFTEST)
  void aLookUpGivesThePathNumberAndKeyAndCarriesPrivateData() throws Exception {
    byte[] asked = Bytes.pattern(1, 180);
    byte[] answered = Bytes.pattern(2, 136);
    InetSocketAddress address = listenForLookUps();
    Pending<Void> connecting = connecting(address, options -> options.withPrivateData(asked));
    int number =
        b.call(side -> {
          ConnectionRequest request = expect(side, ConnectionEvent.Type.CONNECT_REQUEST).request();
          assertPadded(request.privateData(), asked);
          side.queuePair().postReceive(1, side.region(), 0, 64);
          ConnectionOptions tooLong = ConnectionOptions.DEFAULT.withPrivateData(new byte[137]);
          assertThatIllegalArgumentException()
              .isThrownBy(() -> request.startAccept(side.queuePair(), tooLong, side.patience()))
              .withMessageContaining("DATAGRAM_ACCEPT_DATA_BYTES");
          request.startAccept(
              side.queuePair(),
              ConnectionOptions.DEFAULT.withPrivateData(answered),
              side.patience());
          expectNoEvent(side);
          return side.queuePair().number();
        });
    connecting.get();

    a.run(side -> {
      DatagramPeer peer = side.connection().datagramPeer();
      assertThat(peer.queuePairNumber()).isEqualTo(number);
      assertThat(peer.queueKey()).isEqualTo(0x0123_4567);
      assertPadded(side.connection().privateData(), answered);
      // A look-up leaves nothing behind that the datagrams would need.
      side.connection().close();
      side.queuePair()
          .postSendTo(
              2,
              side.region(),
              0,
              8,
              side.domain().newAddressHandle(peer.path()),
              peer.queuePairNumber(),
              peer.queueKey());
    });
    b.run(side -> assertThat(side.received(1).length()).isEqualTo(48));
  }

  @Test
  void oneQueuePairAtEachEndServesManyLookUps() throws Exception {
    InetSocketAddress address = listenForLookUps();
    for (int i = 0; i < 3; i++) {
      a.run(side -> startLookUp(side, address));
      b.run(side ->
          expect(side, ConnectionEvent.Type.CONNECT_REQUEST)
              .request()
              .accept(side.queuePair(), side.patience())
              .close());
      a.run(side -> expect(side, ConnectionEvent.Type.ESTABLISHED));
    }
    for (End end : List.of(a, b)) {
      end.run(side -> assertThat(side.queuePair().state()).isEqualTo(QueuePairState.READY_TO_SEND));
    }
  }

  @Test
  void aRefusalArrivesAsUnreachableWithItsStatus() throws Exception {
    InetSocketAddress address = listenForLookUps();
    a.run(side -> startLookUp(side, address));
    b.run(side -> {
      expect(side, ConnectionEvent.Type.CONNECT_REQUEST).request().reject();
      side.get(Listener.class).close();
    });
    a.run(side -> {
      RdmaException rejected = expect(side, ConnectionEvent.Type.UNREACHABLE).failure();
      assertThat(rejected.reason()).isEqualTo(Reason.REJECTED);
      assertThat(rejected.status()).isEqualTo(2);

      startLookUp(side, address);
      RdmaException unserved = expect(side, ConnectionEvent.Type.UNREACHABLE).failure();
      assertThat(unserved.reason()).isEqualTo(Reason.NO_LISTENER);
      assertThat(unserved.status()).isOne();
    });
  }

  @Test
  @Tag("CM-3")
  void thePortSpacesAreSeparate() throws Exception {
    InetSocketAddress reliable = listen();
    a.run(side -> side.build(Side.MAIN, DATAGRAM));
    assertThat(failing(reliable).get().reason()).isEqualTo(Reason.NO_LISTENER);

    b.run(side ->
        assertThat(
                Rdma.listener(reliable)
                    .on(side.device())
                    .portSpace(PortSpace.DATAGRAM)
                    .listen()
                    .address())
            .isEqualTo(reliable));
    a.run(side -> {
      Connection lookUp = resolved(side, PortSpace.DATAGRAM, reliable, ConnectionOptions.DEFAULT);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> lookUp.startConnect(side.builder().build(), side.patience()))
          .withMessageContaining("UNRELIABLE_DATAGRAM");
    });
  }

  @Test
  @Tag("CM-8")
  void aLookUpHasItsOwnLimitOnPrivateData() throws Exception {
    a.run(side -> {
      int most = (int) side.info().limit(Limit.DATAGRAM_CONNECT_DATA_BYTES);
      ConnectionOptions options = ConnectionOptions.DEFAULT.withPrivateData(new byte[most + 1]);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> side.device().newConnection(PortSpace.DATAGRAM, options))
          .withMessageContaining("DATAGRAM_CONNECT_DATA_BYTES");
    });
  }

  private InetSocketAddress listenForLookUps() throws Exception {
    a.run(side -> side.build(Side.MAIN, DATAGRAM));
    return b.call(side -> {
      side.build(Side.MAIN, DATAGRAM);
      return side.put(
              Rdma.listener(side.anyPort())
                  .on(side.device())
                  .portSpace(PortSpace.DATAGRAM)
                  .events(newChannel(side, Side.MAIN))
                  .listen())
          .address();
    });
  }

  private static void startLookUp(Side side, InetSocketAddress address) throws Exception {
    resolved(side, PortSpace.DATAGRAM, address, ConnectionOptions.DEFAULT)
        .startConnect(side.queuePair(), side.patience());
  }
}
