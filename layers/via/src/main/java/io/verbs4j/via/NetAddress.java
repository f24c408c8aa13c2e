package io.verbs4j.via;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * A host address and a discriminator: {@code VIP_NET_ADDRESS}. Immutable.
 *
 * <p>A host address is an IP address of 4 or 16 bytes and then a big-endian port, so that each NIC
 * handle on a machine has its own.
 */
public final class NetAddress {
  private static final int LONGEST = 0xFFFF;

  private final byte[] host;
  private final byte[] discriminator;

  /**
   * An address with copies of these bytes.
   *
   * @throws IllegalArgumentException if either part is longer than 65535 bytes
   */
  public NetAddress(byte[] hostAddress, byte[] discriminator) {
    if (hostAddress.length > LONGEST || discriminator.length > LONGEST) {
      throw new IllegalArgumentException("each part has at most " + LONGEST + " bytes");
    }
    host = hostAddress.clone();
    this.discriminator = discriminator.clone();
  }

  /**
   * Reads the C layout: two little-endian 16-bit lengths, the host and the discriminator.
   *
   * @throws IllegalArgumentException if there are fewer bytes than the lengths say
   */
  public static NetAddress decode(byte[] bytes) {
    try {
      ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
      byte[] host = new byte[in.getChar()];
      byte[] discriminator = new byte[in.getChar()];
      in.get(host).get(discriminator);
      return new NetAddress(host, discriminator);
    } catch (BufferUnderflowException e) {
      throw new IllegalArgumentException(
          "the address is cut short at " + bytes.length + " bytes", e);
    }
  }

  static NetAddress of(InetAddress ip, int port) {
    byte[] bytes = ip.getAddress();
    ByteBuffer host = ByteBuffer.allocate(bytes.length + 2).put(bytes).putChar((char) port);
    return new NetAddress(host.array(), new byte[0]);
  }

  /** The C layout, as {@link #decode} reads it. */
  public byte[] encode() {
    return ByteBuffer.allocate(4 + host.length + discriminator.length)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putChar((char) host.length)
        .putChar((char) discriminator.length)
        .put(host)
        .put(discriminator)
        .array();
  }

  /** A copy of the host's bytes. */
  public byte[] hostAddress() {
    return host.clone();
  }

  /** A copy of the discriminator's bytes. */
  public byte[] discriminator() {
    return discriminator.clone();
  }

  /**
   * The same host with another discriminator.
   *
   * @throws IllegalArgumentException if it is longer than 65535 bytes
   */
  public NetAddress withDiscriminator(byte[] value) {
    return new NetAddress(host, value);
  }

  /**
   * The same host with this text, in UTF-8, as its discriminator.
   *
   * @throws IllegalArgumentException if it is longer than 65535 bytes
   */
  public NetAddress withDiscriminator(String value) {
    return withDiscriminator(value.getBytes(StandardCharsets.UTF_8));
  }

  /** Null if the host's bytes are not an IP address and a port. */
  @Nullable InetSocketAddress socketAddress() {
    if (host.length < 2) {
      return null;
    }
    try {
      InetAddress ip = InetAddress.getByAddress(Arrays.copyOf(host, host.length - 2));
      return new InetSocketAddress(ip, ByteBuffer.wrap(host).getChar(host.length - 2));
    } catch (UnknownHostException wrongLength) {
      return null;
    }
  }

  boolean hasHostOf(NetAddress other) {
    return Arrays.equals(host, other.host);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof NetAddress that
        && hasHostOf(that)
        && Arrays.equals(discriminator, that.discriminator);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(host) + Arrays.hashCode(discriminator);
  }

  /** {@code HOST:PORT}, which the name service takes, and any discriminator in hexadecimal. */
  @Override
  public String toString() {
    String tail = discriminator.length == 0 ? "" : "/" + HexFormat.of().formatHex(discriminator);
    InetSocketAddress socket = socketAddress();
    if (socket == null) {
      return HexFormat.of().formatHex(host) + tail;
    }
    String ip = socket.getAddress().getHostAddress();
    return (ip.contains(":") ? "[" + ip + "]" : ip) + ":" + socket.getPort() + tail;
  }
}
