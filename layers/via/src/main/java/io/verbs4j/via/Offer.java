package io.verbs4j.via;

import static io.verbs4j.via.ReturnCode.INVALID_MTU;
import static io.verbs4j.via.ReturnCode.INVALID_QOS;
import static io.verbs4j.via.ReturnCode.INVALID_RELIABILITY_LEVEL;
import static io.verbs4j.via.ReturnCode.NO_MATCH;
import static io.verbs4j.via.ReturnCode.REJECT;

import java.net.InetAddress;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What each end says in the private data of a connection request or acceptance. It fits the 56
 * bytes that InfiniBand allows.
 *
 * <pre>
 * 0 "VI"   2 version   3 peer-to-peer   4 reliability   5 rights: write 1, read 2   6 QoS
 * 7 maximum transfer size (4)   11 the sender's port (2)
 * 13 the sender's discriminator, then the other end's: each a length (1) and its bytes
 * </pre>
 *
 * <p>Numbers are big-endian. A rejection is the first three bytes and a {@link ReturnCode}.
 *
 * @param from the sender's address
 * @param to the other end's address
 */
record Offer(boolean peerToPeer, ViAttributes attributes, NetAddress from, NetAddress to) {
  static final int VERSION = 1;
  static final int DISCRIMINATOR_BYTES = 20;

  private static final byte[] PREFIX = {'V', 'I', VERSION};
  private static final List<ReturnCode> REFUSALS =
      List.of(REJECT, NO_MATCH, INVALID_RELIABILITY_LEVEL, INVALID_MTU, INVALID_QOS);

  byte[] encode() {
    byte[] own = from.discriminator();
    byte[] other = to.discriminator();
    return ByteBuffer.allocate(15 + own.length + other.length)
        .put(PREFIX)
        .put((byte) (peerToPeer ? 1 : 0))
        .put((byte) attributes.reliabilityLevel().code())
        .put(
            (byte) ((attributes.enableRdmaWrite() ? 1 : 0) | (attributes.enableRdmaRead() ? 2 : 0)))
        .put((byte) attributes.qos())
        .putInt(attributes.maxTransferSize())
        .putChar((char) Objects.requireNonNull(from.socketAddress()).getPort())
        .put((byte) own.length)
        .put(own)
        .put((byte) other.length)
        .put(other)
        .array();
  }

  /** Null if the bytes are not an offer of this version. */
  static @Nullable Offer decode(byte[] bytes, InetAddress sender, NetAddress receiver) {
    if (!hasPrefix(bytes)) {
      return null;
    }
    try {
      ByteBuffer in = ByteBuffer.wrap(bytes).position(PREFIX.length);
      boolean peerToPeer = in.get() != 0;
      int code = in.get();
      int rights = in.get();
      int qos = Byte.toUnsignedInt(in.get());
      int size = in.getInt();
      NetAddress from = NetAddress.of(sender, in.getChar()).withDiscriminator(discriminator(in));
      NetAddress to = receiver.withDiscriminator(discriminator(in));
      if (Math.max(from.discriminator().length, to.discriminator().length) > DISCRIMINATOR_BYTES) {
        return null;
      }
      return Stream.of(Reliability.values())
          .filter(level -> level.code() == code && size > 0)
          .map(level ->
              new ViAttributes(level, size, qos, null, (rights & 1) != 0, (rights & 2) != 0))
          .map(attributes -> new Offer(peerToPeer, attributes, from, to))
          .findAny()
          .orElse(null);
    } catch (BufferUnderflowException cutShort) {
      return null;
    }
  }

  static byte[] refusal(ReturnCode code) {
    return ByteBuffer.allocate(PREFIX.length + 1).put(PREFIX).put((byte) code.code()).array();
  }

  /**
   * The return code in a rejection's private data. Empty data means that the peer's device rejected
   * the request.
   */
  static ReturnCode refusalIn(byte[] bytes) {
    if (Arrays.equals(bytes, new byte[bytes.length])) {
      return REJECT;
    }
    return REFUSALS.stream()
        .filter(code -> hasPrefix(bytes) && bytes[PREFIX.length] == code.code())
        .findAny()
        .orElse(ReturnCode.ERROR_NOT_SUPPORTED);
  }

  private static boolean hasPrefix(byte[] bytes) {
    return bytes.length > PREFIX.length
        && Arrays.equals(bytes, 0, PREFIX.length, PREFIX, 0, PREFIX.length);
  }

  private static byte[] discriminator(ByteBuffer in) {
    byte[] bytes = new byte[Byte.toUnsignedInt(in.get())];
    in.get(bytes);
    return bytes;
  }
}
