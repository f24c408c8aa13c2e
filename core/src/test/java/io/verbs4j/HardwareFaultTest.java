package io.verbs4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.RdmaException.Reason;
import io.verbs4j.scripted.ScriptedDevice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What core makes of events and tables that only a NIC has, played by a scripted device. */
class HardwareFaultTest {
  private static final DeviceOptions NIC = DeviceOptions.DEFAULT.withProviders("nic");
  private static final Duration TIMEOUT = Duration.ofSeconds(10);
  private static final InetSocketAddress SERVER =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 7471);

  @Test
  @Tag("OBJ-8")
  void portAndDeviceEventsNameTheirPortAndKeepUnknownCodes() throws RdmaException {
    try (Device device = Rdma.open(NIC)) {
      ScriptedDevice.newest().context.raise(10, 1);
      ScriptedDevice.newest().context.raise(8, 0);
      ScriptedDevice.newest().context.raise(18, 1);

      assertThat(Stream.generate(device.events()::poll).takeWhile(Objects::nonNull))
          .extracting(event -> event.code() + " " + event)
          .containsExactly("10 PORT_ERROR on port 1", "8 DEVICE_FATAL", "18 OTHER on port 1");
    }
  }

  @Test
  void unreadEventsGiveWayOldestFirstAndAreCounted() throws RdmaException {
    try (Device device = Rdma.open(NIC)) {
      for (int code = 0; code < 4096 + 3; code++) {
        ScriptedDevice.newest().context.raise(code, 1);
      }

      assertThat(device.events().dropped()).isEqualTo(3);
      assertThat(device.events().poll().code()).isEqualTo(3);
    }
  }

  @Test
  void aRegionWhoseCloseMeetsAFullHeapIsDeregisteredOnlyOnce() throws RdmaException {
    try (Device device = Rdma.open(NIC)) {
      ScriptedDevice nic = ScriptedDevice.newest();
      MemoryRegion region = device.defaultDomain().allocate(64);
      nic.onRegionClose =
          () -> {
            throw new OutOfMemoryError("scripted");
          };
      assertThatThrownBy(region::close).hasMessage("scripted");

      nic.onRegionClose = () -> {};
      region.close();
      assertThat(region.isOpen()).isFalse();
      assertThat(nic.regionsRevoked).isOne();
    }
  }

  @Test
  @Tag("CM-1")
  void aFailedResolutionEndsInItsOwnEvent() throws RdmaException {
    assertThat(eventsOfResolving("nic.address"))
        .containsExactly(ConnectionEvent.Type.ADDRESS_ERROR);
    assertThat(eventsOfResolving("nic.route"))
        .containsExactly(ConnectionEvent.Type.ADDRESS_RESOLVED, ConnectionEvent.Type.ROUTE_ERROR);
  }

  @Test
  @Tag("CM-6")
  void removingTheDeviceEndsAConnectionAndFlushesIt() throws Exception {
    try (EventChannel channel = Rdma.newEventChannel();
        Device device = Rdma.open(NIC)) {
      QueuePair queuePair = device.defaultDomain().queuePair().depth(4).build();
      queuePair.postReceive(1, device.defaultDomain().allocate(8, Access.LOCAL_WRITE), 0, 8);
      Connection connection = queuePair.connect(SERVER, TIMEOUT);
      connection.migrate(channel);
      RdmaException cause = new RdmaException(Reason.DEVICE_ERROR, "the device was removed");

      synchronized (ScriptedDevice.newest().context.controlLock()) {
        ScriptedDevice.newest().newestConnection.failed(ConnectionEvent.Type.DEVICE_REMOVAL, cause);
      }

      assertThat(channel.poll().type()).isEqualTo(ConnectionEvent.Type.DEVICE_REMOVAL);
      assertThat(connection.failure()).isSameAs(cause);
      CompletionHandler flushed = c -> assertThat(c.status()).isEqualTo(CompletionStatus.FLUSHED);
      assertThat(queuePair.receiveCompletions().poll(flushed, 4)).isOne();
    }
  }

  @Test
  @Tag("F-25")
  void aPathLeavesFromAGidOfItsDestinationsFamilyAndScope() throws RdmaException {
    try (Device device = Rdma.open(NIC)) {
      assertThat(gidIndexTo(device, "192.0.2.9")).isEqualTo(3);
      assertThat(gidIndexTo(device, "2001:db8::9")).isEqualTo(5);
      assertThat(gidIndexTo(device, "fe80::9")).isEqualTo(1);
    }
  }

  @Test
  @Tag("F-13")
  void aRoceDeviceRefuses57BytesOfPrivateData() throws RdmaException {
    try (Device device = Rdma.open(NIC)) {
      ConnectionOptions options = ConnectionOptions.DEFAULT.withPrivateData(new byte[57]);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> device.newConnection(PortSpace.RELIABLE, options))
          .withMessageContainingAll("56", "57", "CONNECT_DATA_BYTES");
    }
  }

  private static int gidIndexTo(Device device, String address) throws RdmaException {
    AddressPath path = AddressPath.to(Gid.of(InetAddress.ofLiteral(address)));
    return device.defaultDomain().newAddressHandle(path).path().gidIndex();
  }

  private static List<ConnectionEvent.Type> eventsOfResolving(String failingStep)
      throws RdmaException {
    try (EventChannel channel = Rdma.newEventChannel();
        Device device = Rdma.open(NIC.withSetting(failingStep, "UNREACHABLE"))) {
      Connection connection = device.newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
      connection.migrate(channel);
      connection.startResolveAddress(SERVER, TIMEOUT);
      if (connection.failure() == null) {
        connection.startResolveRoute(TIMEOUT);
      }
      assertThat(connection.failure().reason()).isEqualTo(Reason.UNREACHABLE);
      return Stream.generate(channel::poll)
          .takeWhile(Objects::nonNull)
          .map(ConnectionEvent::type)
          .toList();
    }
  }
}
