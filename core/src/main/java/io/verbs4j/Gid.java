package io.verbs4j;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * The 128-bit address of a port.
 *
 * @param high the subnet prefix: the first eight bytes, big-endian
 * @param low the interface identifier: the last eight
 */
public record Gid(long high, long low) {
  private static final long IPV4_MAPPED = 0xFFFF_0000_0000L;

  /**
   * The GID with these 16 bytes.
   *
   * @throws IllegalArgumentException if there are not 16
   */
  public static Gid of(byte[] bytes) {
    if (bytes.length != 16) {
      throw new IllegalArgumentException("a GID has 16 bytes, not " + bytes.length);
    }
    ByteBuffer buffer = ByteBuffer.wrap(bytes);
    return new Gid(buffer.getLong(), buffer.getLong());
  }

  /** The GID that RoCE gives an IP address. */
  public static Gid of(InetAddress address) {
    byte[] bytes = address.getAddress();
    return bytes.length == 16
        ? of(bytes)
        : new Gid(0, IPV4_MAPPED | Integer.toUnsignedLong(ByteBuffer.wrap(bytes).getInt()));
  }

  /** Its 16 bytes. */
  public byte[] toBytes() {
    return ByteBuffer.allocate(16).putLong(high).putLong(low).array();
  }

  /** It as an IP address: IPv4 if it is a mapped one. */
  public InetAddress toAddress() {
    try {
      return InetAddress.getByAddress(toBytes());
    } catch (UnknownHostException e) {
      throw new AssertionError("16 bytes are always an address", e);
    }
  }

  @Override
  public String toString() {
    String digits = HexFormat.of().formatHex(toBytes());
    return digits.replaceAll("(.{4})(?!$)", "$1:");
  }

  // A record's generated methods leave its class in a soft cache of the JDK, which would keep our
  // class loader alive after everything is closed.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Gid that && high == that.high && low == that.low;
  }

  @Override
  public int hashCode() {
    return 31 * Long.hashCode(high) + Long.hashCode(low);
  }
}
