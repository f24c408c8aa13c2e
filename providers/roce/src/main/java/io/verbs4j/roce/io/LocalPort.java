package io.verbs4j.roce.io;

import io.verbs4j.Gid;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.UdpSocket;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.Routing;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * The UDP port of one local address. RoCE has only the one port, so the devices of a process share
 * it, and the first of them lends its reactor. Thread-safe.
 */
final class LocalPort {
  // What Linux allows for: IPv6, UDP, the longest transport headers and the CRC.
  private static final int HEADER_BYTES = 96;
  private static final int SMALLEST_MTU = 256;
  private static final Map<InetSocketAddress, LocalPort> OPEN = new HashMap<>();

  final InetAddress address;
  final Gid gid;
  final int port;
  final int mtu;
  final int interfaceIndex;
  final UdpSocket socket;
  private final SocketReader reader;
  private final List<RoceDevice> devices = new CopyOnWriteArrayList<>();
  private volatile RoceDevice keeper;

  private LocalPort(InetAddress address, RoceDevice first) throws ErrnoException {
    this.address = address;
    gid = Gid.of(address);
    port = first.options().port();
    keeper = first;
    mtu =
        Math.clamp(
            Integer.highestOneBit(Routing.linkMtu(address) - HEADER_BYTES),
            SMALLEST_MTU,
            Packet.MAX_PAYLOAD);
    interfaceIndex = interfaceOf(address);
    socket = UdpSocket.bind(address, port, interfaceIndex, first.options().offload());
    reader = SocketReader.open(this, socket, gid, null, first);
  }

  /** Adds a device to the port at an address, which is opened for its first device. */
  static LocalPort join(InetAddress address, RoceDevice device) throws RdmaException {
    InetSocketAddress key = new InetSocketAddress(address, device.options().port());
    synchronized (OPEN) {
      LocalPort localPort = OPEN.get(key);
      if (localPort == null) {
        try {
          localPort = new LocalPort(address, device);
        } catch (ErrnoException e) {
          throw Faults.ofBind(address, key.getPort(), e);
        }
        OPEN.put(key, localPort);
      }
      localPort.devices.add(device);
      return localPort;
    }
  }

  /** Removes a device. Must be called with no lock held, before the device's reactor ends. */
  void leave(RoceDevice device) {
    synchronized (OPEN) {
      devices.remove(device);
      if (devices.isEmpty()) {
        OPEN.remove(new InetSocketAddress(address, port));
        reader.closeAndWait();
      } else if (keeper == device) {
        keeper = devices.getFirst();
        reader.moveTo(keeper);
      }
    }
  }

  /** The device that watches the socket, and counts the packets that belong to none. */
  RoceDevice keeper() {
    return keeper;
  }

  List<RoceDevice> devices() {
    return devices;
  }

  boolean isAt(Gid other) {
    return gid.equals(other);
  }

  /** Whether the kernel can split one send into several packets. */
  boolean segmentsSends() {
    return socket.segments();
  }

  /** Opens a socket for a multicast group, at this port's number. */
  UdpSocket bindGroup(InetAddress group) throws ErrnoException {
    return socket.bindGroup(group, port);
  }

  SocketReader reader() {
    return reader;
  }

  private static int interfaceOf(InetAddress address) {
    if (address instanceof Inet6Address scoped && scoped.getScopeId() != 0) {
      return scoped.getScopeId();
    }
    try {
      NetworkInterface link =
          address.isLoopbackAddress()
              ? NetworkInterface.getByName("lo")
              : NetworkInterface.getByInetAddress(address);
      return link == null ? 0 : link.getIndex();
    } catch (SocketException unknown) {
      return 0;
    }
  }
}
