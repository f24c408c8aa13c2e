package io.verbs4j.soft;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.spi.Addresses;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.ProtocolFamily;
import java.net.SocketException;
import java.net.StandardProtocolFamily;
import java.nio.channels.DatagramChannel;
import java.util.stream.Stream;

/** What the operating system knows of the way to an IP address. No packet is sent to find out. */
public final class Routing {
  /** The MTU of Ethernet without jumbo frames. */
  public static final int ETHERNET_MTU = 1500;

  private static final int EADDRNOTAVAIL = 99;
  private static final int ENETUNREACH = 101;

  private Routing() {}

  /** The family of the sockets that use an address. */
  public static ProtocolFamily family(InetAddress address) {
    return address instanceof Inet4Address
        ? StandardProtocolFamily.INET
        : StandardProtocolFamily.INET6;
  }

  /** The address itself, or for a wildcard the loopback address of its family. */
  public static InetAddress concrete(InetAddress address) {
    return address.isAnyLocalAddress() ? loopbackLike(address) : address;
  }

  /** The local address that packets for a destination leave from. */
  public static InetAddress sourceFor(InetAddress destination) throws RdmaException {
    DatagramChannel probe;
    try {
      probe = DatagramChannel.open(family(destination));
    } catch (IOException e) {
      throw new RdmaException(
          Reason.OUT_OF_RESOURCES, "cannot open a socket: " + e.getMessage(), null, e);
    } catch (UnsupportedOperationException noIpv6) {
      throw noRoute(destination, noIpv6);
    }
    try (probe) {
      return Addresses.sourceFor(concrete(destination), probe);
    } catch (IOException e) {
      throw noRoute(destination, e);
    }
  }

  /** Throws unless the address is this host's. */
  public static void checkLocal(InetAddress address) throws RdmaException {
    if (!Addresses.isLocal(address)) {
      throw new RdmaException(
              Reason.ADDRESS_UNAVAILABLE,
              address.getHostAddress() + " is not an address of this host")
          .initErrno(EADDRNOTAVAIL);
    }
  }

  /** The addresses of every interface. */
  public static Stream<InetAddress> localAddresses() {
    try {
      return NetworkInterface.networkInterfaces().flatMap(NetworkInterface::inetAddresses);
    } catch (SocketException noInterfaces) {
      return Stream.empty();
    }
  }

  /** The MTU of the interface that has a local address, or Ethernet's if that is not known. */
  public static int linkMtu(InetAddress local) {
    try {
      NetworkInterface link =
          NetworkInterface.getByInetAddress(
              local.isLoopbackAddress() ? loopbackLike(local) : local);
      int mtu = link == null ? 0 : link.getMTU();
      return mtu > 0 ? mtu : ETHERNET_MTU;
    } catch (SocketException e) {
      return ETHERNET_MTU;
    }
  }

  private static InetAddress loopbackLike(InetAddress address) {
    return InetAddress.ofLiteral(address instanceof Inet4Address ? "127.0.0.1" : "::1");
  }

  private static RdmaException noRoute(InetAddress destination, Exception cause) {
    return new RdmaException(
            Reason.UNREACHABLE,
            "there is no route to " + destination.getHostAddress() + ": " + cause.getMessage(),
            null,
            cause)
        .initErrno(ENETUNREACH)
        .initStatus(-ENETUNREACH);
  }
}
