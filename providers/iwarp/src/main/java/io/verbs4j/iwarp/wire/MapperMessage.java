package io.verbs4j.iwarp.wire;

import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;

/**
 * The datagrams of the iWARP port mapper, as rdma-core's iwpmd has them.
 *
 * <pre>
 *  0 version (2 bits, 0), type (2), IP version (4)      1 time, unused
 *  2 the connector's mapped port, in a request          4 the acceptor's port
 *  6 the connector's port                               8 a handle that the connector chooses
 * 16 the connector's address                           32 the acceptor's address
 * 48 the connector's mapped address, in a request
 * </pre>
 *
 * An acceptance has the acceptor's mapped port in place of the one that was asked for.
 */
public final class MapperMessage {
  /** The UDP port of a host's mapper. */
  public static final int PORT = 3935;

  /** The length of the longest message. */
  public static final int REQUEST_BYTES = 64;

  /** In the order of their codes. */
  public enum Kind {
    REQUEST,
    ACCEPTANCE,
    ACKNOWLEDGEMENT,
    REJECTION
  }

  private static final int ANSWER_BYTES = 48;
  private static final int TYPE_SHIFT = 4;
  private static final int IP_VERSION_BITS = 0xF;
  private static final int MAPPED_CONNECTOR_PORT = 2;
  private static final int ACCEPTOR_PORT = 4;
  private static final int CONNECTOR_PORT = 6;
  private static final int HANDLE = 8;
  private static final int CONNECTOR = 16;
  private static final int ACCEPTOR = 32;
  private static final int MAPPED_CONNECTOR = 48;

  private MapperMessage() {}

  /** Asks for the port of an acceptor, for a connector whose own port is not mapped. */
  public static ByteBuffer request(InetSocketAddress from, InetSocketAddress to, long handle) {
    return ByteBuffer.allocate(REQUEST_BYTES)
        .put(0, (byte) (to.getAddress() instanceof Inet4Address ? 4 : 6))
        .putChar(MAPPED_CONNECTOR_PORT, (char) from.getPort())
        .putChar(ACCEPTOR_PORT, (char) to.getPort())
        .putChar(CONNECTOR_PORT, (char) from.getPort())
        .putLong(HANDLE, handle)
        .put(CONNECTOR, from.getAddress().getAddress())
        .put(ACCEPTOR, to.getAddress().getAddress())
        .put(MAPPED_CONNECTOR, from.getAddress().getAddress());
  }

  /** The answer to a message, which repeats its fields and is never longer. */
  public static ByteBuffer answer(ByteBuffer message, Kind kind) {
    return ByteBuffer.allocate(ANSWER_BYTES)
        .put(0, (byte) (code(kind) << TYPE_SHIFT | (message.get(0) & IP_VERSION_BITS)))
        .put(ACCEPTOR_PORT, message, ACCEPTOR_PORT, ANSWER_BYTES - ACCEPTOR_PORT);
  }

  /** Whether the bytes up to the limit are a message of this kind, which the getters require. */
  public static boolean is(ByteBuffer message, Kind kind) {
    return message.limit() >= ANSWER_BYTES
        && Byte.toUnsignedInt(message.get(0)) >> TYPE_SHIFT == code(kind);
  }

  /** The number that ties an answer to its request. */
  public static long handle(ByteBuffer message) {
    return message.getLong(HANDLE);
  }

  /** The port that was asked for, or in an acceptance the one to connect to. */
  public static int acceptorPort(ByteBuffer message) {
    return message.getChar(ACCEPTOR_PORT);
  }

  @SuppressWarnings("EnumOrdinal")
  private static int code(Kind kind) {
    return kind.ordinal();
  }
}
