package io.verbs4j.queues;

import io.verbs4j.spi.CompletionDetails;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;

/**
 * Room for completions, by index. Most are an id and a header, which is laid out as that of their
 * request. The flag {@link #DETAILED} says that an entry has details too.
 *
 * <pre>
 * header   length:32 owner:8 status:8 flags:8 opcode:8
 * details  immediate:32 -:16 vendor error:16
 *          partition:13 path bits:7 service level:4 LID:16 source queue pair:24
 *          device ticks, and the wall clock, if the queue has either
 * </pre>
 */
final class Entries {
  /** Beside the receive flags of {@link QueuePairContext}. */
  static final int DETAILED = 0x80;

  /** The bits that a completion copies from its request's {@link WorkQueue#header}. */
  static final long LENGTH_AND_OPCODE = 0xFFFF_FFFF_0000_00FFL;

  static final int OWNER_SHIFT = 24;
  static final int LID_SHIFT = 24;
  static final int LEVEL_SHIFT = 40;
  static final int PATH_SHIFT = 44;
  static final int PARTITION_SHIFT = 51;

  // The words of the details.
  static final int EXTRA = 0;
  static final int ORIGIN = 1;
  static final int TICKS = 2;
  static final int WALL_CLOCK = 3;

  /** Each entry's id, and then its header. */
  final long[] words;

  private final long[] details;
  private final int detailWords;

  Entries(int count, boolean timed) {
    detailWords = timed ? WALL_CLOCK + 1 : ORIGIN + 1;
    words = new long[Math.multiplyExact(count, 2)];
    details = new long[Math.multiplyExact(count, detailWords)];
  }

  /** The opcode is one of {@link Opcodes}, or for a receive that of the completion. */
  static long header(int opcode, int flags, int status, int length) {
    return (long) length << 32 | (status << 16 | flags << 8 | opcode);
  }

  static int opcodeOf(long header) {
    return (int) header & 0xFF;
  }

  static boolean hasFlag(long header, int flag) {
    return ((int) header & flag << 8) != 0;
  }

  static int statusOf(long header) {
    return (int) header >>> 16 & 0xFF;
  }

  static int lengthOf(long header) {
    return (int) (header >>> 32);
  }

  static long extra(int immediate, int vendorError) {
    return (long) immediate << 32 | vendorError;
  }

  static long originOf(CompletionDetails details) {
    return details.sourceQueuePairNumber
        | (long) details.sourceLid << LID_SHIFT
        | (long) details.serviceLevel << LEVEL_SHIFT
        | (long) details.pathBits << PATH_SHIFT
        | (long) details.partitionIndex << PARTITION_SHIFT;
  }

  long id(int index) {
    return words[2 * index];
  }

  long header(int index) {
    return words[2 * index + 1];
  }

  void set(int index, long id, long header) {
    words[2 * index + 1] = header;
    words[2 * index] = id;
  }

  long detail(int index, int word) {
    return details[index * detailWords + word];
  }

  void setDetail(int index, int word, long value) {
    details[index * detailWords + word] = value;
  }

  /** Copies an entry, adding bits to its header. */
  void copy(int index, Entries target, int to, long bits) {
    long header = header(index);
    target.set(to, id(index), header | bits);
    if (hasFlag(header, DETAILED)) {
      System.arraycopy(details, index * detailWords, target.details, to * detailWords, detailWords);
    }
  }
}
