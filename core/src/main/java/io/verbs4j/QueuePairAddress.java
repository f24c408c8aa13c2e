package io.verbs4j;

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
  /** The size of the encoded form: a version byte, the GID, then the four numbers, big-endian. */
  public static final int ENCODED_BYTES = 33;

  private static final byte VERSION = 1;

  private final Gid gid;
  private final int lid;
  private final int number;
  private final int sequence;
  private final int mtu;

  /** For numbers that a peer has sent in a layout of its own. */
  public QueuePairAddress(Gid gid, int lid, int number, int sequence, int mtu) {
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

  /** Reads an encoded address at the buffer's position, and moves past it. */
  public static QueuePairAddress decode(ByteBuffer buffer) {
    ByteBuffer in = Encoded.fields(buffer, "queue pair address", VERSION, ENCODED_BYTES);
    Gid gid = new Gid(in.getLong(), in.getLong());
    buffer.position(buffer.position() + ENCODED_BYTES);
    return new QueuePairAddress(gid, in.getInt(), in.getInt(), in.getInt(), in.getInt());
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

  /** The form to send to a peer. */
  public byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(ENCODED_BYTES).put(VERSION).put(gid.toBytes());
    return out.putInt(lid).putInt(number).putInt(sequence).putInt(mtu).array();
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
