package io.verbs4j.spark;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.verbs4j.link.Frames;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where an executor's server listens. Errors call it a ticket, but it admits nobody: the link does
 * that, by the secret.
 *
 * <pre>
 * version 1, port 2, length of the address 1, address, provider names with commas between
 * </pre>
 *
 * @param address null for that of the executor's block manager
 */
record ServerAddress(@Nullable InetAddress address, int port, List<String> providers) {
  private static final int FIXED_BYTES = 4;

  static ServerAddress decode(ByteBuffer bytes) throws IOException {
    if (bytes.remaining() < FIXED_BYTES) {
      throw new ProtocolException("a ticket of " + bytes.remaining() + " bytes is too short");
    }
    int version = Byte.toUnsignedInt(bytes.get());
    if (version != Frames.VERSION) {
      throw new ProtocolException(
          "the peer's shuffle protocol has version %s, and ours %s; upgrade both ends"
              .formatted(version, Frames.VERSION));
    }
    int port = bytes.getChar();
    byte[] address = new byte[Math.min(Byte.toUnsignedInt(bytes.get()), bytes.remaining())];
    String names = US_ASCII.decode(bytes.get(address)).toString();
    if (port == 0 || !names.matches("[\\w,-]{1,200}")) {
      throw new ProtocolException("a ticket names no port or no providers");
    }
    return new ServerAddress(
        address.length == 0 ? null : InetAddress.getByAddress(address),
        port,
        List.of(names.split(",", -1)));
  }

  ByteBuffer encode() {
    byte[] host = address == null ? new byte[0] : address.getAddress();
    byte[] names = String.join(",", providers).getBytes(US_ASCII);
    return ByteBuffer.allocate(FIXED_BYTES + host.length + names.length)
        .put((byte) Frames.VERSION)
        .putChar((char) port)
        .put((byte) host.length)
        .put(host)
        .put(names)
        .flip();
  }
}
