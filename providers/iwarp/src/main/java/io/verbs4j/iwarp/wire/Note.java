package io.verbs4j.iwarp.wire;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * What one verbs4j end tells another in the tagged offset of an empty write. Every other peer
 * ignores it, since the key and offset of an empty message are not checked (RFC 5041, 5.2).
 *
 * <pre>
 *  63          40 39     32 31     24 23                      0
 * +--------------+---------+---------+-------------------------+
 * |    "v4j"     | version |  kind   | value                   |
 * +--------------+---------+---------+-------------------------+
 * </pre>
 */
public final class Note {
  /** The key of an empty message. It is never checked, but some NICs refuse 0. */
  public static final int TAG = 1;

  private static final long HELLO = 0x76346A_01_01_000000L;
  private static final long GOODBYE = 0x76346A_01_02_000000L;
  private static final long VALUE = 0xFF_FFFF;
  private static final int VALUE_BITS = 24;

  private Note() {}

  /**
   * The note that says that this end is alive, will say goodbye, and has this keepalive in
   * milliseconds; 0 for none.
   */
  public static long hello(Duration keepalive) {
    return keepalive.isZero()
        ? HELLO
        : HELLO | Math.clamp(TimeUnit.MILLISECONDS.convert(keepalive), 1, VALUE);
  }

  /**
   * The note that says that this end closes in good order, having placed this many of the peer's
   * sends, writes and immediates. In TCP alone, an orderly close looks the same as a killed
   * process.
   */
  public static long goodbye(int placed) {
    return GOODBYE | (placed & VALUE);
  }

  /**
   * The count in a goodbye. Its upper bits are not sent, and are restored from a number that is
   * near it.
   */
  public static int placed(Segment goodbye, int near) {
    int spare = Integer.SIZE - VALUE_BITS;
    return near + (((int) goodbye.taggedOffset() - near) << spare >> spare);
  }

  /** Whether a segment is a hello. */
  public static boolean isHello(Segment segment) {
    return isEmptyWrite(segment) && (segment.taggedOffset() & ~VALUE) == HELLO;
  }

  /** Whether a segment is a goodbye. */
  public static boolean isGoodbye(Segment segment) {
    return isEmptyWrite(segment) && (segment.taggedOffset() & ~VALUE) == GOODBYE;
  }

  /** The keepalive in a hello. */
  public static long keepaliveNanos(Segment hello) {
    return (hello.taggedOffset() & VALUE) * 1_000_000;
  }

  private static boolean isEmptyWrite(Segment segment) {
    return segment.opcode() == Messages.WRITE
        && segment.payloadBytes() == 0
        && segment.tag() == TAG;
  }
}
