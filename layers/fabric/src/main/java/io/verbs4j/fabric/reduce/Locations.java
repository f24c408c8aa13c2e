package io.verbs4j.fabric.reduce;

import io.verbs4j.fabric.DataType;
import java.lang.foreign.MemorySegment;

/** Of two pairs of a value and its location, keeps the one with the least or greatest value. */
final class Locations implements Combiner {
  private DataType type = DataType.INT8;
  private boolean least;
  // Of a floating-point type, the bits of infinity; otherwise 0.
  private long infinity;

  Locations select(DataType chosen, boolean keepsLeast) {
    type = chosen;
    least = keepsLeast;
    infinity =
        switch (chosen) {
          case FLOAT16 -> 0x7C00;
          case BFLOAT16 -> 0x7F80;
          case FLOAT -> 0x7F80_0000;
          case DOUBLE -> 0x7FF0_0000_0000_0000L;
          default -> 0;
        };
    return this;
  }

  @Override
  public void combine(
      MemorySegment left,
      long leftOffset,
      MemorySegment right,
      long rightOffset,
      MemorySegment result,
      long resultOffset,
      int length) {
    int width = type.bytes();
    for (int at = 0; at < length; at += 2 * width) {
      long value = Bits.get(type, left, leftOffset + at);
      long location = Bits.get(type, left, leftOffset + at + width);
      long otherValue = Bits.get(type, right, rightOffset + at);
      long otherLocation = Bits.get(type, right, rightOffset + at + width);
      long merit = merit(value);
      long otherMerit = merit(otherValue);
      boolean keeps =
          merit > otherMerit || (merit == otherMerit && order(location) <= order(otherLocation));
      Bits.set(type, result, resultOffset + at, keeps ? value : otherValue);
      Bits.set(type, result, resultOffset + at + width, keeps ? location : otherLocation);
    }
  }

  /**
   * A score for a value, of which the higher wins. A NaN beats every number, as it does in {@link
   * Math#min}.
   */
  private long merit(long bits) {
    if (infinity != 0 && (bits & magnitude()) > infinity) {
      return Long.MAX_VALUE;
    }
    return least ? ~order(bits) : order(bits);
  }

  /** A number that sorts as the element does. */
  private long order(long bits) {
    if (type == DataType.UINT64) {
      return bits ^ Long.MIN_VALUE;
    }
    return infinity != 0 && bits < 0 ? bits ^ magnitude() : bits;
  }

  private long magnitude() {
    return Long.MAX_VALUE >>> (Long.SIZE - Byte.SIZE * type.bytes());
  }
}
