package io.verbs4j.fabric.tagged;

import io.verbs4j.fabric.DataType;
import io.verbs4j.link.Frames;
import org.jspecify.annotations.Nullable;

/**
 * The records of a link that carries tagged messages: some words, and then any data. A label is
 * {@code type << 32 | tag}.
 *
 * <pre>
 * CREDIT  bytes                       this many more may wait here. An end's first gives its window
 * WHOLE   label, data                 a short message
 * OFFER   label, length, offer        a message waits at the sender. Odd if it is registered there
 * GRANT   offer, placed, address, key a receive has taken it. 1 to have it written to that address
 * PART    data                        the next bytes of the message that was granted first
 * PLACED                              all of that message is where the grant said
 * </pre>
 *
 * A WHOLE or an OFFER costs credit, which returns when a receive has taken it.
 */
final class Records {
  static final int CREDIT = Frames.LAYERS_TYPE;
  static final int WHOLE = CREDIT + 1;
  static final int OFFER = CREDIT + 2;
  static final int GRANT = CREDIT + 3;
  static final int PART = CREDIT + 4;
  static final int PLACED = CREDIT + 5;

  /** About the heap that it takes to keep and index a message, without its data. */
  static final int COST = 256;

  private static final int LONGEST_WHOLE = 16 << 10;
  private static final DataType[] TYPES = DataType.values();

  private Records() {}

  /**
   * Whether a message is sent whole, not offered. Half of the window is kept for offers, so that a
   * receive can reach a message behind many short ones.
   */
  static boolean goesWhole(long length, long credit, long window) {
    return length <= LONGEST_WHOLE && credit - COST - length >= window >> 1;
  }

  @SuppressWarnings("EnumOrdinal") // types are only ever added at the end
  static long label(DataType type, int tag) {
    return (long) type.ordinal() << 32 | tag;
  }

  /** The type in a label; null if the word is not a valid label. */
  static @Nullable DataType type(long label) {
    return label >>> 32 < TYPES.length && (int) label >= 0 ? TYPES[(int) (label >>> 32)] : null;
  }
}
