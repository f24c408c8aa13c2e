package io.verbs4j.agent;

import io.verbs4j.support.HostPort;
import io.verbs4j.support.Numbers;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.List;

/** An IP address, or a range of them such as {@code 10.0.0.0/8}. */
final class Subnet {
  static final Subnet NONE = new Subnet(new byte[0], 0);

  private final byte[] first;
  private final int bits;

  private Subnet(byte[] first, int bits) {
    this.first = first;
    this.bits = bits;
  }

  static Subnet parse(String text) {
    int slash = text.indexOf('/');
    byte[] first = HostPort.literal(slash < 0 ? text : text.substring(0, slash)).getAddress();
    int all = first.length * Byte.SIZE;
    return new Subnet(
        first, slash < 0 ? all : Numbers.parse(text.substring(slash + 1), "a length", 0, all));
  }

  static boolean anyHas(List<Subnet> subnets, InetAddress address) {
    for (Subnet subnet : subnets) {
      if (subnet.has(address.getAddress())) {
        return true;
      }
    }
    return false;
  }

  private boolean has(byte[] address) {
    if (address.length != first.length) {
      return false;
    }
    int differs = Arrays.mismatch(address, first);
    return differs < 0
        || differs * Byte.SIZE
                + Integer.numberOfLeadingZeros((address[differs] ^ first[differs]) << 24)
            >= bits;
  }
}
