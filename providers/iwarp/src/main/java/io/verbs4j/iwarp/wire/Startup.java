package io.verbs4j.iwarp.wire;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An MPA request or reply: RFC 5044 section 7.1.1, and RFC 6581 sections 6 and 9.
 *
 * <pre>
 *  0  | "MPA ID Req Frame" or "MPA ID Rep Frame"                       |
 * 16  | M C R S reserved(4) | revision(8) | length of what follows(16) |
 * 20  | if S:  A B IRD(14) C D ORD(14)                                 |
 *     | private data ...
 * </pre>
 *
 * @param markers whether its sender wants to receive markers
 * @param crc whether its sender wants CRCs, which both ends then use
 */
@SuppressWarnings("ArrayRecordComponent") // never compared
public record Startup(
    Kind kind,
    int revision,
    boolean markers,
    boolean crc,
    @Nullable Enhanced enhanced,
    byte[] privateData) {
  /** The most private data that fits beside the enhanced word. */
  public static final int DATA_BYTES = 508;

  /** The size of the longest. */
  public static final int LONGEST = 532;

  private static final int HEADER_BYTES = 20;
  private static final int FLAGS = 16;
  private static final int REVISION = 17;
  private static final int LENGTH = 18;
  private static final int MARKERS = 0x80;
  private static final int CRC = 0x40;
  private static final int REJECTED = 0x20;
  private static final int ENHANCED = 0x10;
  private static final int PEER_TO_PEER = 0x8000_0000;

  /** The kinds of start-up frame. */
  public enum Kind {
    REQUEST,
    ACCEPTANCE,
    REJECTION
  }

  /**
   * What revision 2 adds.
   *
   * @param inbound how many reads its sender serves at a time
   * @param outbound how many its sender has in flight
   */
  public record Enhanced(int inbound, int outbound, boolean peerToPeer, Set<Ready> ready) {
    /** A depth that means that the programs agree on it themselves. */
    public static final int UNSTATED = 0x3FFF;

    private static Enhanced of(int word) {
      Set<Ready> ready = EnumSet.allOf(Ready.class);
      ready.removeIf(message -> (word & message.bit) == 0);
      return new Enhanced(
          word >> 16 & UNSTATED, word & UNSTATED, (word & PEER_TO_PEER) != 0, ready);
    }

    private int word() {
      int flags = 0;
      for (Ready message : ready) {
        flags |= message.bit;
      }
      return (peerToPeer ? PEER_TO_PEER : 0) | flags | inbound << 16 | outbound;
    }
  }

  /**
   * How long a frame is, as far as the bytes before the buffer's position tell.
   *
   * @throws ProtocolException as soon as they cannot be the start of one
   */
  public static int expectedBytes(ByteBuffer received, boolean request) throws ProtocolException {
    byte[] key = key(request);
    for (int i = 0; i < Math.min(key.length, received.position()); i++) {
      if (received.get(i) != key[i]) {
        throw new ProtocolException(
            request
                ? "it sent something other than an MPA frame"
                : OtherProtocols.describe(received));
      }
    }
    if (received.position() < HEADER_BYTES) {
      return HEADER_BYTES;
    }
    int length = Short.toUnsignedInt(received.getShort(LENGTH));
    if (HEADER_BYTES + length > LONGEST) {
      throw new ProtocolException("it announced " + length + " bytes of private data");
    }
    return HEADER_BYTES + length;
  }

  /** Reads the frame that ends at the buffer's position, as {@link #expectedBytes} found it. */
  public static Startup read(ByteBuffer received, boolean request) throws ProtocolException {
    int flags = received.get(FLAGS);
    int revision = Byte.toUnsignedInt(received.get(REVISION));
    boolean isEnhanced = revision >= 2 && (flags & ENHANCED) != 0;
    int dataStart = HEADER_BYTES + (isEnhanced ? Integer.BYTES : 0);
    if (received.position() < dataStart) {
      throw new ProtocolException("its enhanced MPA frame has no read depths");
    }
    byte[] data = new byte[received.position() - dataStart];
    received.get(dataStart, data);
    return new Startup(
        request ? Kind.REQUEST : (flags & REJECTED) == 0 ? Kind.ACCEPTANCE : Kind.REJECTION,
        revision,
        (flags & MARKERS) != 0,
        (flags & CRC) != 0,
        isEnhanced ? Enhanced.of(received.getInt(HEADER_BYTES)) : null,
        data);
  }

  /** The frame's bytes, ready to be read. */
  public ByteBuffer encode() {
    int length = (enhanced == null ? 0 : Integer.BYTES) + privateData.length;
    int flags =
        (markers ? MARKERS : 0)
            | (crc ? CRC : 0)
            | (kind == Kind.REJECTION ? REJECTED : 0)
            | (enhanced == null ? 0 : ENHANCED);
    ByteBuffer bytes = ByteBuffer.allocate(HEADER_BYTES + length).put(key(kind == Kind.REQUEST));
    bytes.put((byte) flags).put((byte) revision).putShort((short) length);
    if (enhanced != null) {
      bytes.putInt(enhanced.word());
    }
    return bytes.put(privateData).flip();
  }

  private static byte[] key(boolean request) {
    return (request ? "MPA ID Req Frame" : "MPA ID Rep Frame").getBytes(StandardCharsets.US_ASCII);
  }
}
