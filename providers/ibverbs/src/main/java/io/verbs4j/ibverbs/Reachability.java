package io.verbs4j.ibverbs;

import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.Transport;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import io.verbs4j.ibverbs.abi.ManagerLayout.PathRecord;
import io.verbs4j.ibverbs.abi.SocketAddresses;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.Addresses;
import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.StandardSocketOptions;
import java.nio.channels.DatagramChannel;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tells whether an address is one of a device's own, or is reached through it. Sends nothing. */
final class Reachability {

  private Reachability() {}

  static void checkDestination(
      Adapter adapter, @Nullable InetAddress source, InetSocketAddress destination)
      throws RdmaException {
    adapter.checkManaged();
    adapter.checkAnyPortActive();
    if (destination.getAddress().isLoopbackAddress()) {
      ownAddress(adapter, source);
      return;
    }
    InetAddress from = source != null ? source : sourceFor(destination.getAddress());
    if (!owns(adapter, from)) {
      throw new RdmaException(
          Reason.UNREACHABLE,
          "the route to %s leaves from %s, which is not an address of %s"
              .formatted(HostPort.text(destination), from.getHostAddress(), adapter.name));
    }
  }

  static void checkListenAddress(Adapter adapter, InetAddress address) throws RdmaException {
    if (address.isAnyLocalAddress()) {
      return;
    }
    // An interface that is down keeps its IPv4 address, and nobody could reach the listener.
    adapter.checkAnyPortActive();
    if (!owns(adapter, address)) {
      throw new RdmaException(
          Reason.ADDRESS_UNAVAILABLE,
          address.getHostAddress() + " is not an address of " + adapter.name,
          "use one of the interface that 'rdma link' names",
          null);
    }
  }

  /** Replaces a loopback address, which no device has, by one of the device's own. */
  static InetSocketAddress withoutLoopback(NativeDevice device, InetSocketAddress address)
      throws RdmaException {
    return address.getAddress().isLoopbackAddress()
        ? new InetSocketAddress(ownAddress(device.adapter, device.source), address.getPort())
        : address;
  }

  /**
   * Whether a request that came to this device was also sent from it. Outside iWARP the peer writes
   * its address into the request, so this also looks at the path, by which the traffic goes. A
   * datagram look-up has none, but a datagram queue pair takes packets from any sender anyway.
   */
  static boolean isFromItself(long request, Adapter adapter, PortSpace space) {
    InetAddress peer = SocketAddresses.read(CmId.DESTINATION.address(request)).getAddress();
    boolean saysSo = Ids.source(request).getAddress().equals(peer);
    if (!saysSo || adapter.iwarp || space.isDatagram()) {
      return saysSo;
    }
    long path = CmId.PATHS.get(request);
    return CmId.PATH_COUNT.getInt(request) > 0
        && Arrays.equals(
            PathRecord.SOURCE_GID.getBytes(path), PathRecord.DESTINATION_GID.getBytes(path))
        && (adapter.transport() != Transport.INFINIBAND
            || PathRecord.SOURCE_LID.get(path) == PathRecord.DESTINATION_LID.get(path));
  }

  /** The chosen source, or else the same address in every process: IPv4 first, link-local never. */
  private static InetAddress ownAddress(Adapter adapter, @Nullable InetAddress source)
      throws RdmaException {
    for (InetAddress address :
        source == null || source.isLoopbackAddress() ? hostAddresses() : List.of(source)) {
      if (owns(adapter, address)) {
        return address;
      }
    }
    throw new RdmaException(
        Reason.ADDRESS_UNAVAILABLE,
        adapter.name + " has no IP address to stand in for loopback",
        "give one to the interface that 'rdma link' names, and bring it up",
        null);
  }

  private static List<InetAddress> hostAddresses() throws RdmaException {
    try {
      return NetworkInterface.networkInterfaces()
          .flatMap(NetworkInterface::inetAddresses)
          .filter(address -> !address.isLinkLocalAddress())
          .sorted(
              Comparator.comparing((InetAddress address) -> address instanceof Inet6Address)
                  .thenComparing(InetAddress::getHostAddress))
          .toList();
    } catch (SocketException e) {
      throw new RdmaException(
          Reason.ADDRESS_UNAVAILABLE, "cannot list this host's addresses", null, e);
    }
  }

  private static boolean owns(Adapter adapter, InetAddress address) throws RdmaException {
    // The kernel takes loopback for the wildcard, and would listen to the whole network.
    if (address.isLoopbackAddress()) {
      return false;
    }
    long probe;
    try {
      probe = Ids.create(0, PortSpace.RELIABLE);
    } catch (ErrnoException e) {
      throw ConnectionManager.unusable(e);
    }
    try {
      Ids.bind(probe, new InetSocketAddress(address, 0));
      return CmId.CONTEXT.get(probe) == adapter.context;
    } catch (ErrnoException e) {
      return false;
    } finally {
      Call.RDMA_DESTROY_ID.quietly(probe);
    }
  }

  /** The local address that packets for a destination leave from. */
  static InetAddress sourceFor(InetAddress destination) throws RdmaException {
    try (DatagramChannel probe = DatagramChannel.open()) {
      // Without this, the kernel refuses to look up a broadcast address.
      probe.setOption(StandardSocketOptions.SO_BROADCAST, true);
      return Addresses.sourceFor(destination, probe);
    } catch (IOException e) {
      throw new RdmaException(
          Reason.UNREACHABLE,
          "there is no route to " + destination.getHostAddress(),
          "add one, or choose a source address",
          e);
    }
  }
}
