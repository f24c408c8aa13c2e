package io.verbs4j.support;

import java.net.InetAddress;
import java.util.Arrays;
import java.util.List;

/** An IP address, or a range of them such as {@code 10.0.0.0/8}. */
public final class Subnet {
  /** Contains no address. */
  public static final Subnet NONE = new Subnet(new byte[0], 0);

  private final byte[] first;
  private final int bits;

  private Subnet(byte[] first, int bits) {
    this.first = first;
    this.bits = bits;
  }

  /**
   * Reads an address, with a prefix length after a slash for a range.
   *
   * @throws IllegalArgumentException if the text is neither
   */
  public static Subnet parse(String text) {
    int slash = text.indexOf('/');
    byte[] first = HostPort.literal(slash < 0 ? text : text.substring(0, slash)).getAddress();
    int all = first.length * Byte.SIZE;
    return new Subnet(
        first,
        slash < 0 ? all : Numbers.parse(text.substring(slash + 1), "a prefix length", 0, all));
  }

  /** Whether any of the subnets contains the address. */
  public static boolean anyHas(List<Subnet> subnets, InetAddress address) {
    for (Subnet subnet : subnets) {
      if (subnet.contains(address)) {
        return true;
      }
    }
    return false;
  }

  /** Whether the address is of this range's IP version, and has its prefix. */
  public boolean contains(InetAddress other) {
    byte[] address = other.getAddress();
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
