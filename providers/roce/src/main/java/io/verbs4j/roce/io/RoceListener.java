package io.verbs4j.roce.io;

import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.roce.engine.AddressedMessage;
import io.verbs4j.roce.engine.PassiveExchange;
import io.verbs4j.roce.wire.ManagerMessage.Kind;
import io.verbs4j.soft.Routing;
import io.verbs4j.soft.linux.LinuxDevice;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;

/**
 * A port of the connection manager. Its {@link PresenceSocket} holds the port against the other
 * processes of this host, and tells them which private address to send their requests to.
 */
final class RoceListener implements ListenerDriver {
  private final RoceDevice device;
  private final InetSocketAddress address;
  private final PortSpace space;
  private final ListenerSink sink;
  private final PresenceSocket presence;

  private RoceListener(
      RoceDevice device, InetSocketAddress address, PortSpace space, ListenerSink sink)
      throws ErrnoException, RdmaException {
    this.device = device;
    this.address = address;
    this.space = space;
    this.sink = sink;
    String name = device.listenerNames().of(space, address.getAddress(), address.getPort());
    presence = new PresenceSocket(device, name, device.localPorts().local().gid);
  }

  static ListenerDriver listen(
      RoceDevice device, InetSocketAddress wanted, PortSpace space, ListenerSink sink)
      throws RdmaException {
    InetAddress host = wanted.getAddress();
    Routing.checkLocal(host);
    if (LocalPorts.isExact(host)) {
      device.localPorts().at(host);
    } else if (host.isAnyLocalAddress() && device.options().address() == null) {
      device.localPorts().local();
      takeEveryAddress(device);
    }
    return LinuxDevice.listen(
        device.listenerNames(),
        space,
        wanted,
        address -> {
          RoceListener listener = new RoceListener(device, address, space, sink);
          device.managerDriver().addListener(listener);
          return listener;
        });
  }

  // If another process has an address, only the peers that would connect to that address are lost.
  private static void takeEveryAddress(RoceDevice device) {
    List<InetAddress> addresses =
        Routing.localAddresses().filter(address -> !address.isLoopbackAddress()).toList();
    for (InetAddress address : addresses) {
      try {
        device.localPorts().at(address);
      } catch (RdmaException e) {
        Faults.LOG.log(
            e.reason() == RdmaException.Reason.ADDRESS_IN_USE
                ? System.Logger.Level.WARNING
                : System.Logger.Level.DEBUG,
            "other hosts will not reach the listener at one address: " + e.getMessage());
      }
    }
  }

  private static boolean covers(InetAddress listened, InetAddress address) {
    return listened.isAnyLocalAddress() || listened.equals(address);
  }

  /** Whether a request or a look-up is for this listener. Needs no lock. */
  boolean serves(AddressedMessage request) {
    InetSocketAddress destination = request.destination();
    return request.portSpace() == space.code()
        && (request.message().kind() == Kind.LOOK_UP) == space.isDatagram()
        && destination.getPort() == address.getPort()
        && covers(address.getAddress(), destination.getAddress());
  }

  void report(PassiveExchange answer) {
    PassiveConnection connection = new PassiveConnection(device, space, answer);
    connection.sink = sink.requested(connection, answer.offer());
    answer.reportTo(connection.sink);
    if (connection.sink != null && !space.isDatagram()) {
      device.watchPeer(answer.route().destinationGid());
    }
  }

  @Override
  public InetSocketAddress address() {
    return address;
  }

  @Override
  public void close() {
    device.managerDriver().removeListener(this);
    presence.close();
  }
}
