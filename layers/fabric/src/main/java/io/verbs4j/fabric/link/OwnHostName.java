package io.verbs4j.fabric.link;

import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * Works round Debian and others, which resolve a host's own name to a loopback address though other
 * hosts know it by that name. A user who means loopback gives {@code localhost} or the address.
 */
public final class OwnHostName {
  private OwnHostName() {}

  /**
   * The address to listen on so that peers reach this one: the same, or the wildcard if it is the
   * host's own name on loopback.
   */
  public static InetSocketAddress toListenAt(InetSocketAddress address) {
    return !address.isUnresolved() && HostPort.isOwnNameOnLoopback(address.getAddress())
        ? new InetSocketAddress(address.getPort())
        : address;
  }

  /** The address of this host's name, or else that of its first interface with a wider reach. */
  public static InetAddress reachableAddress() throws IOException {
    InetAddress named = InetAddress.getLocalHost();
    if (!named.isLoopbackAddress()) {
      return named;
    }
    List<NetworkInterface> all = Collections.list(NetworkInterface.getNetworkInterfaces());
    all.sort(Comparator.comparingInt(NetworkInterface::getIndex));
    for (NetworkInterface each : all) {
      InetAddress found =
          each.inetAddresses()
              .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
              .min(Comparator.comparing(address -> !(address instanceof Inet4Address)))
              .orElse(null);
      if (found != null && each.isUp()) {
        return found;
      }
    }
    return named;
  }
}
