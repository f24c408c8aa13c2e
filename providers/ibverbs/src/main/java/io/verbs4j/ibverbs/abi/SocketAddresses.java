package io.verbs4j.ibverbs.abi;

import static io.verbs4j.ibverbs.abi.Constants.AF_INET;
import static io.verbs4j.ibverbs.abi.Constants.AF_INET6;

import io.verbs4j.ibverbs.abi.ManagerLayout.Ipv4;
import io.verbs4j.ibverbs.abi.ManagerLayout.Ipv6;
import java.lang.foreign.Arena;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;

/** Converts IP socket addresses to and from their C forms. */
public final class SocketAddresses {
  private SocketAddresses() {}

  public static long write(Arena arena, InetSocketAddress address) {
    long to = Ipv6.STRUCT.allocate(arena);
    write(to, address);
    return to;
  }

  public static void write(long to, InetSocketAddress address) {
    InetAddress host = address.getAddress();
    short port = Short.reverseBytes((short) address.getPort());
    if (host instanceof Inet6Address six) {
      Ipv6.FAMILY.set(to, AF_INET6);
      Ipv6.PORT.set(to, port);
      Ipv6.ADDRESS.setBytes(to, host.getAddress());
      Ipv6.SCOPE.set(to, host.isLinkLocalAddress() ? six.getScopeId() : 0);
    } else {
      Ipv4.FAMILY.set(to, AF_INET);
      Ipv4.PORT.set(to, port);
      Ipv4.ADDRESS.setBytes(to, host.getAddress());
    }
  }

  public static InetSocketAddress read(long from) {
    boolean six = Ipv6.FAMILY.get(from) == AF_INET6;
    int port = Character.reverseBytes((char) (six ? Ipv6.PORT : Ipv4.PORT).get(from));
    byte[] bytes = (six ? Ipv6.ADDRESS : Ipv4.ADDRESS).getBytes(from);
    try {
      InetAddress host = InetAddress.getByAddress(bytes);
      if (six && host.isLinkLocalAddress()) {
        host = Inet6Address.getByAddress(null, bytes, Ipv6.SCOPE.getInt(from));
      }
      return new InetSocketAddress(host, port);
    } catch (UnknownHostException e) {
      throw new AssertionError("4 or 16 bytes are always an address", e);
    }
  }
}
