package io.verbs4j.agent.sockets;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;

/** The two addresses of a TCP connection, as one end sees them. */
public record AddressPair(InetSocketAddress client, InetSocketAddress server) {
  /** The most that {@link #writeTo} writes. */
  public static final int MAX_BYTES = 2 * (1 + 16 + Short.BYTES);

  /** Reads what {@link #writeTo} wrote, and throws an unchecked exception for a short buffer. */
  public static AddressPair readFrom(ByteBuffer message) throws IOException {
    return new AddressPair(read(message), read(message));
  }

  public ByteBuffer writeTo(ByteBuffer message) {
    for (InetSocketAddress end : List.of(client, server)) {
      byte[] host = end.getAddress().getAddress();
      message.put((byte) host.length).put(host).putChar((char) end.getPort());
    }
    return message;
  }

  private static InetSocketAddress read(ByteBuffer message) throws IOException {
    byte[] host = new byte[Byte.toUnsignedInt(message.get())];
    message.get(host);
    return new InetSocketAddress(InetAddress.getByAddress(host), message.getChar());
  }
}
