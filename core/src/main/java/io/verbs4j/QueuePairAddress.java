package io.verbs4j;

import io.verbs4j.values.Checks;
import io.verbs4j.values.Encoded;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What two queue pairs exchange, by any means, to {@linkplain QueuePair#connect(QueuePairAddress)
 * connect by hand}. Immutable.
 */
public final class QueuePairAddress {
  /**
   * The size of the encoded form: a version byte, the GID, then big-endian the responder resources
   * and the LID in 2 bytes each, and the number, sequence and MTU in 4. Version 1 has no responder
   * resources, and 4 bytes for the LID.
   */
  public static final int ENCODED_BYTES = 33;

  private static final byte VERSION = 2;
  private static final byte WITHOUT_DEPTH = 1;
  private static final int UNKNOWN = -1;

  private final Gid gid;
  private final int lid;
  private final int number;
  private final int sequence;
  private final int mtu;
  private final int responderResources;

  /** For numbers that a peer has sent in a layout of its own. */
  public QueuePairAddress(Gid gid, int lid, int number, int sequence, int mtu) {
    this(gid, lid, number, sequence, mtu, UNKNOWN);
  }

  private QueuePairAddress(
      Gid gid, int lid, int number, int sequence, int mtu, int responderResources) {
    this.responderResources = responderResources;
    this.gid = Objects.requireNonNull(gid);
    this.lid = lid;
    this.number = number;
    this.sequence = sequence;
    this.mtu = mtu;
  }

  /**
   * Reads an encoded address, ignoring what follows it. Its numbers are checked when they are used.
   *
   * @throws IllegalArgumentException if the bytes are too few, or of another version
   */
  public static QueuePairAddress decode(byte[] bytes) {
    return decode(ByteBuffer.wrap(bytes));
  }

  /**
   * Reads an encoded address at the buffer's position, and moves past it.
   *
   * @throws IllegalArgumentException if the bytes are too few, or of another version
   */
  public static QueuePairAddress decode(ByteBuffer buffer) {
    boolean hasDepth = !buffer.hasRemaining() || buffer.get(buffer.position()) != WITHOUT_DEPTH;
    ByteBuffer in =
        Encoded.fields(
            buffer, "queue pair address", hasDepth ? VERSION : WITHOUT_DEPTH, ENCODED_BYTES);
    Gid gid = new Gid(in.getLong(), in.getLong());
    int depth = hasDepth ? in.getChar() : UNKNOWN;
    int lid = hasDepth ? in.getChar() : in.getInt();
    buffer.position(buffer.position() + ENCODED_BYTES);
    return new QueuePairAddress(gid, lid, in.getInt(), in.getInt(), in.getInt(), depth);
  }

  /** The GID of the port. */
  public Gid gid() {
    return gid;
  }

  /** The port's LID; 0 outside InfiniBand. */
  public int lid() {
    return lid;
  }

  /** The queue pair's number. */
  public int number() {
    return number;
  }

  /** The first sequence number that it will send. */
  public int sequence() {
    return sequence;
  }

  /** The port's MTU in bytes. */
  public int mtu() {
    return mtu;
  }

  /** How many reads and atomics it serves at a time; 1 if its address does not say. */
  public int responderResources() {
    return responderResources == UNKNOWN ? 1 : responderResources;
  }

  /** A copy with these {@link #responderResources}, for a peer that has sent its own numbers. */
  public QueuePairAddress withResponderResources(int count) {
    return new QueuePairAddress(
        gid,
        Checks.inRange("the LID", lid, 0, Character.MAX_VALUE),
        number,
        sequence,
        mtu,
        Checks.inRange("the responder resources", count, 0, Character.MAX_VALUE));
  }

  /** The form to send to a peer. */
  public byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(ENCODED_BYTES);
    if (responderResources == UNKNOWN) {
      out.put(WITHOUT_DEPTH).put(gid.toBytes()).putInt(lid);
    } else {
      out.put(VERSION).put(gid.toBytes()).putChar((char) responderResources).putChar((char) lid);
    }
    return out.putInt(number).putInt(sequence).putInt(mtu).array();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof QueuePairAddress that && Arrays.equals(encode(), that.encode());
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(encode());
  }

  @Override
  public String toString() {
    return "queue pair " + number + " at " + gid + (lid == 0 ? "" : ", LID " + lid);
  }
}
