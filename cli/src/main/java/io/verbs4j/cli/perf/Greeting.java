package io.verbs4j.cli.perf;

import io.verbs4j.RemoteRegion;
import io.verbs4j.support.Text;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The private data of a client's request, within InfiniBand's 56 bytes. A client holds one
 * connection open as its session, and makes another for each run.
 *
 * @param session tells this client's runs from another's
 * @param run null if the request opens the session
 */
record Greeting(int session, @Nullable Run run) {
  private static final int BYTES = 56;
  private static final byte MAGIC = 'p';
  private static final byte VERSION = 2;

  record Run(Plan plan, Target target) {
    Run {
      if (target.region().length() < plan.regionBytes()) {
        throw new IllegalArgumentException("the memory offered is too small for " + plan.title());
      }
    }
  }

  /**
   * The memory that one end offers the other, and the private data of the server's acceptance.
   *
   * @param watchesLastByte whether a write's last byte shows its arrival, or a second write must
   */
  record Target(RemoteRegion region, boolean watchesLastByte) {
    byte[] encode() {
      byte[] bytes = Arrays.copyOf(region.encode(), RemoteRegion.ENCODED_BYTES + 1);
      bytes[RemoteRegion.ENCODED_BYTES] = (byte) (watchesLastByte ? 1 : 0);
      return bytes;
    }

    static Target decode(ByteBuffer in) {
      return new Target(RemoteRegion.decode(in), in.hasRemaining() && in.get() == 1);
    }
  }

  byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(BYTES).put(MAGIC).put(VERSION).putInt(session);
    out.put((byte) (run == null ? 0 : 1));
    if (run != null) {
      run.plan.encode(out);
      out.put(run.target.encode());
    }
    return out.array();
  }

  static Greeting decode(byte[] privateData) {
    ByteBuffer in = ByteBuffer.wrap(privateData);
    if (privateData.length < BYTES || in.get() != MAGIC) {
      throw new IllegalArgumentException("this is a verbs4j perf server");
    }
    byte version = in.get();
    if (version != VERSION) {
      throw new IllegalArgumentException(
          "the client speaks version " + version + " of perf's protocol, the server " + VERSION);
    }
    int session = in.getInt();
    return new Greeting(
        session, in.get() == 0 ? null : new Run(Plan.decode(in), Target.decode(in)));
  }

  /** The server's memory, which must have room for the plan as the client's must. */
  static Target decodeAcceptance(byte[] privateData, Plan plan) {
    return new Run(plan, Target.decode(ByteBuffer.wrap(privateData))).target();
  }

  static byte[] encodeRefusal(String reason, long mostBytes) {
    byte[] text = reason.getBytes(StandardCharsets.US_ASCII);
    return Arrays.copyOf(text, (int) Math.min(text.length, mostBytes));
  }

  /** Drops the padding, and escapes what should not reach a terminal. */
  static String decodeRefusal(byte[] privateData) {
    String reason =
        Text.escaped(new String(privateData, StandardCharsets.US_ASCII).replaceFirst("\0+\\z", ""));
    return reason.isEmpty() ? "it gave no reason" : reason;
  }
}
