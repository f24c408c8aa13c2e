package io.verbs4j.iwarp.wire;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The payload of a Terminate: RFC 5040 section 4.8. It may quote the headers of the segment at
 * fault: its length (M), its DDP header (D) and its read request (R).
 *
 * <pre>
 *  0  | layer(4) type(4) | code(8) | M D R reserved(13) |
 *  4  | length, DDP header, read request ...
 * </pre>
 */
public final class Terminate {
  /** The shortest payload. */
  public static final int CONTROL_BYTES = 4;

  private static final int LENGTH_AND_HEADER = 0xC000;
  private static final int HEADER = 0x4000;
  private static final int READ_REQUEST = 0x2000;
  private static final int SIW_FLAGS = 0x0700;
  private static final int UNTAGGED_QUOTE = Segment.PREFIX_BYTES + Segment.UNTAGGED_HEADER_BYTES;
  private static final int LONGEST_QUOTE = UNTAGGED_QUOTE + ReadRequest.BYTES;

  private final int bits;
  private final byte[] quote;

  private Terminate(int bits, byte[] quote) {
    this.bits = bits;
    this.quote = quote;
  }

  /** A Terminate that quotes nothing. */
  public static Terminate of(TerminateCode code) {
    return new Terminate(code.bits(), new byte[0]);
  }

  /** A Terminate that quotes a segment, which must have a whole DDP header. */
  public static Terminate about(Segment segment, TerminateCode code) {
    int quoted = Segment.PREFIX_BYTES + segment.headerBytes();
    if (isReadRequest(segment) && segment.payloadBytes() == ReadRequest.BYTES) {
      quoted += ReadRequest.BYTES;
    }
    return new Terminate(code.bits(), segment.copyOfFirst(quoted));
  }

  /** Reads a payload of at least {@link #CONTROL_BYTES}. */
  public static Terminate read(Segment segment) {
    int control = segment.payloadInt(0);
    int bits = control >>> 16;
    boolean quotes = (control & HEADER) != 0;
    // Little-endian Linux siw reverses the bit fields of each byte, which these flags reveal.
    if ((control & (LENGTH_AND_HEADER | READ_REQUEST)) == 0 && (control & SIW_FLAGS) != 0) {
      bits = (bits & 0x0F00) << 4 | (bits & 0xF000) >> 4 | (bits & 0xFF);
      quotes = true;
    }
    int from = UNTAGGED_QUOTE + CONTROL_BYTES;
    int to = from + Math.min(segment.payloadBytes() - CONTROL_BYTES, LONGEST_QUOTE);
    return new Terminate(bits, Arrays.copyOfRange(segment.copyOfFirst(to), quotes ? from : to, to));
  }

  /** Writes the Terminate, as the only message that its queue ever has. */
  public void write(Segment segment) {
    int flags = quote.length == 0 ? 0 : LENGTH_AND_HEADER;
    segment
        .setUntagged(Messages.TERMINATE, 1, 0, CONTROL_BYTES + quote.length, true)
        .setPayloadInt(0, bits << 16 | flags | (quote.length == LONGEST_QUOTE ? READ_REQUEST : 0))
        .setPayload(CONTROL_BYTES, quote);
  }

  /** Whether the Terminate blames a key, a range or a right. */
  public boolean isAboutAccess() {
    return bits >> 12 <= 1 && (bits >> 8 & 15) == 1;
  }

  /** The quoted read request, with its payload, or the header of the quoted atomic request. */
  public @Nullable Segment quotedFetch() {
    if (quote.length < UNTAGGED_QUOTE) {
      return null;
    }
    Segment quoted = new Segment().wrap(ByteBuffer.wrap(quote), 0);
    boolean isAtomic = !quoted.isTagged() && quoted.opcode() == Messages.ATOMIC_REQUEST;
    return isAtomic || (isReadRequest(quoted) && quote.length == LONGEST_QUOTE) ? quoted : null;
  }

  @Override
  public String toString() {
    return TerminateCode.describe(bits);
  }

  private static boolean isReadRequest(Segment segment) {
    return !segment.isTagged() && segment.opcode() == Messages.READ_REQUEST;
  }
}
