package io.verbs4j.spi;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.channels.DatagramChannel;

/** What providers need to know of IP addresses. */
public final class Addresses {
  private static final int ANY_PORT_BUT_ZERO = 9;

  private Addresses() {}

  /** Whether the address is this host's, in this network namespace. The wildcard is. */
  public static boolean isLocal(InetAddress address) {
    try {
      return address.isAnyLocalAddress()
          || address.isLoopbackAddress()
          || NetworkInterface.getByInetAddress(address) != null;
    } catch (SocketException e) {
      return false;
    }
  }

  /**
   * The local address that packets for a destination leave from. Connects the probe, a new channel
   * that the caller then closes, which has the kernel look up the route and sends nothing.
   */
  public static InetAddress sourceFor(InetAddress destination, DatagramChannel probe)
      throws IOException {
    // A blocking channel is closed by an interrupt.
    probe.configureBlocking(false);
    probe.connect(new InetSocketAddress(destination, ANY_PORT_BUT_ZERO));
    return ((InetSocketAddress) probe.getLocalAddress()).getAddress();
  }
}
