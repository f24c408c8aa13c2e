package io.verbs4j.ibverbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.Access;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Connecting and listening on mocks of NICs, whose manager sends nothing. */
class ManagerTest extends MockNic {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);
  private static final InetAddress OWN = InetAddress.ofLiteral("192.0.2.1");
  private static final InetSocketAddress ADDRESS = new InetSocketAddress(OWN, 7471);
  private static final InetSocketAddress LOOPBACK =
      new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 7471);

  /** The manager's events will carry these depths. */
  private static Device managed(String name, int initiator, int responder) throws RdmaException {
    set("device_count", 9);
    set("managed", 3 + List.of("rocep1s0", "iwp1s0", "erdma_0").indexOf(name));
    set("event_initiator", initiator);
    set("event_responder", responder);
    return Rdma.open(IBVERBS.withDevice(name).withSource(OWN));
  }

  private static QueuePair queuePair(Device device) throws RdmaException {
    return device.defaultDomain().queuePair().build();
  }

  @Test
  void irdmaServesReadsThoughItsRequestAsksForNone() throws Exception {
    // It gives its own inbound depth as the initiator's, and leaves the other 0.
    try (Device irdma = managed("iwp1s0", 127, 0);
        Listener listener = irdma.listen(ADDRESS)) {
      call("request", 1);
      listener.take(TIMEOUT).accept(queuePair(irdma), TIMEOUT);

      assertThat(get("offered_responder")).isEqualTo(127);
      assertThat(get("offered_initiator")).as("all that the peer is sure to serve").isOne();

      call("request", 1);
      var deeper = ConnectionOptions.DEFAULT.withInitiatorDepth(32);
      assertThat(listener.take(TIMEOUT).accept(queuePair(irdma), deeper, TIMEOUT).initiatorDepth())
          .isEqualTo(32);
    }
  }

  @Test
  void irdmaKeepsToWhatThePeerServes() throws Exception {
    // Its own inbound depth again, and then the outbound one that the peer has left it.
    try (Device irdma = managed("iwp1s0", 127, 4)) {
      Connection connection = queuePair(irdma).connect(ADDRESS, TIMEOUT);

      assertThat(connection.initiatorDepth()).isEqualTo(4);
      assertThat(get("offered_responder")).isEqualTo(127);
    }
  }

  @Test
  void erdmaMayReadThoughItsAcceptanceHasNoDepths() throws Exception {
    try (Device erdma = managed("erdma_0", 0, 0)) {
      assertThat(queuePair(erdma).connect(ADDRESS, TIMEOUT).initiatorDepth()).isEqualTo(16);
    }
  }

  @Test
  void erdmaDoesNotTakeItsOwnLimitsForThePeers() throws Exception {
    try (Device erdma = managed("erdma_0", 16, 16);
        Listener listener = erdma.listen(ADDRESS)) {
      call("request", 1);

      assertThat(listener.take(TIMEOUT).accept(queuePair(erdma), TIMEOUT).initiatorDepth()).isOne();
    }
  }

  @Test
  void anEmptyReadOnErdmaHasNothingOfAnEarlierRequest() throws Exception {
    try (Device erdma = managed("erdma_0", 16, 16)) {
      MemoryRegion sink = erdma.defaultDomain().allocate(64, Access.LOCAL_WRITE, Access.READ_SINK);
      QueuePair queuePair = queuePair(erdma);
      queuePair.connect(ADDRESS, TIMEOUT);
      queuePair.postRead(1, sink, 0, 64, 0, 0);
      assertThat(get("read_bytes")).isEqualTo(64);

      queuePair.postRead(2, sink, 0, 0, 0, 0);

      assertThat(get("read_bytes")).isZero();
    }
  }

  @Test
  void theDevicesOwnAddressStandsInForLoopback() throws Exception {
    try (Device irdma = managed("iwp1s0", 1, 1);
        Listener listener = irdma.listen(LOOPBACK)) {
      Connection connection = queuePair(irdma).connect(LOOPBACK, TIMEOUT);

      assertThat(listener.address()).isEqualTo(LOOPBACK);
      assertThat(connection.route().destination()).isEqualTo(ADDRESS);
      assertThat(get("bound_to_loopback")).isZero();
    }
  }

  @Test
  void aListenerOnLoopbackRefusesOtherHosts() throws Exception {
    try (Device irdma = managed("iwp1s0", 1, 1);
        Listener listener = irdma.listen(LOOPBACK)) {
      call("request", 1);
      call("request", 0);

      assertThat(listener.take(TIMEOUT).peer().getAddress()).isEqualTo(OWN);
      assertThat(get("rejections")).isOne();
    }
  }

  @Test
  void onRoceThePathDecidesWhetherARequestIsFromThisHost() throws Exception {
    try (Device irdma = managed("rocep1s0", 1, 1);
        Listener listener = irdma.listen(LOOPBACK)) {
      call("request_by_path", 1);
      call("request_by_path", 0);

      assertThat(listener.take(TIMEOUT).peer().getAddress()).isEqualTo(OWN);
      assertThat(get("rejections")).isOne();
    }
  }

  @Test
  void aListenerWhoseDeviceIsRemovedEndsItsWaits() throws Exception {
    try (Device irdma = managed("iwp1s0", 1, 1);
        Listener listener = irdma.listen(ADDRESS)) {
      call("remove", 1);

      assertThatExceptionOfType(RdmaException.class)
          .isThrownBy(() -> listener.take(TIMEOUT))
          .withMessageContaining("iwp1s0 was removed")
          .satisfies(e -> assertThat(e.reason()).isEqualTo(RdmaException.Reason.DEVICE_ERROR));
      assertThatIllegalStateException().isThrownBy(listener::poll).withMessageContaining("removed");
      assertThat(listener.isOpen()).isFalse();
      assertThat(listener.unbound()).containsExactly("iwp1s0: iwp1s0 was removed");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRemovalReachesTheListenersChannel(boolean wildcard) throws Exception {
    try (Device irdma = managed("iwp1s0", 1, 1);
        EventChannel channel = Rdma.newEventChannel();
        Listener listener =
            Rdma.listener(wildcard ? new InetSocketAddress(7471) : ADDRESS)
                .on(irdma)
                .events(channel)
                .listen()) {
      call("remove", wildcard ? 0 : 1);

      ConnectionEvent event = channel.await(TIMEOUT);
      assertThat(event.type()).isEqualTo(ConnectionEvent.Type.DEVICE_REMOVAL);
      assertThat(event.failure()).hasMessageContainingAll(listener.toString(), "iwp1s0");
      assertThat(event.connection().device()).isSameAs(irdma);
      assertThat(event.listener()).isSameAs(listener);
      event.connection().close();
      assertThat(listener.isOpen()).isFalse();
    }
  }
}
