package io.verbs4j.fabric.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.support.Text;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The dialler's first message: who it is, and what the link is for.
 *
 * @param job the job's id, once it has one
 * @param group the group's key, which no other group of any job has
 * @param rank the dialler's rank in the group; 0 for an aggregator
 * @param size the group's size
 * @param jobRank the dialler's rank in the job; -1 for an aggregator
 * @param timeout how long the group waits for a silent peer
 * @param name what errors should call the dialler
 */
public record Hello(
    Purpose purpose,
    long job,
    long group,
    int rank,
    int size,
    int jobRank,
    Duration timeout,
    String name) {
  // Data travels in the host's byte order, so the ends must have the same.
  private static final byte ORDER =
      (byte) (ByteOrder.nativeOrder().equals(ByteOrder.BIG_ENDIAN) ? 'B' : 'L');
  private static final int FIXED_BYTES = 34;
  private static final int NAME_BYTES = 128;

  /** What a link is for. */
  public enum Purpose {
    /** To give rank 0 an address, and learn the others. */
    RENDEZVOUS('R'),
    /** To carry a group's collectives between two of its ranks. */
    MEMBER('M'),
    /** To carry the tagged messages between two ranks. */
    TAGGED('T'),
    /** To attach a rank or an aggregator as the child of an aggregator. */
    AGGREGATION('A');

    private final byte code;

    Purpose(char code) {
      this.code = (byte) code;
    }
  }

  byte[] encode() {
    byte[] whole = name.getBytes(UTF_8);
    byte[] text = Arrays.copyOf(whole, Math.min(whole.length, NAME_BYTES));
    return ByteBuffer.allocate(FIXED_BYTES + text.length)
        .put(ORDER)
        .put(purpose.code)
        .putLong(job)
        .putLong(group)
        .putInt(rank)
        .putInt(size)
        .putInt(jobRank)
        .putInt(Math.clamp(timeout.toMillis(), 1, Integer.MAX_VALUE))
        .put(text)
        .array();
  }

  /** Null if the bytes are not a hello. */
  static @Nullable Hello decode(byte[] bytes) {
    if (bytes.length < FIXED_BYTES
        || bytes.length > FIXED_BYTES + NAME_BYTES
        || bytes[0] != ORDER) {
      return null;
    }
    ByteBuffer in = ByteBuffer.wrap(bytes).position(1);
    byte code = in.get();
    long job = in.getLong();
    long group = in.getLong();
    int rank = in.getInt();
    int size = in.getInt();
    int jobRank = in.getInt();
    int millis = in.getInt();
    byte[] name = new byte[in.remaining()];
    in.get(name);
    for (Purpose purpose : Purpose.values()) {
      if (purpose.code == code && rank >= 0 && rank < size && jobRank >= -1 && millis > 0) {
        return new Hello(
            purpose,
            job,
            group,
            rank,
            size,
            jobRank,
            Duration.ofMillis(millis),
            Text.escaped(new String(name, UTF_8)));
      }
    }
    return null;
  }
}
