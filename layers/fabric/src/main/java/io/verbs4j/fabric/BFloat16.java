package io.verbs4j.fabric;

import io.verbs4j.fabric.reduce.HalfFloats;

/**
 * Converts {@link DataType#BFLOAT16} numbers, which are the upper half of a {@code float}. For
 * {@link DataType#FLOAT16}, the JDK has {@link Float#floatToFloat16} and its inverse. Thread-safe.
 */
public final class BFloat16 {
  private BFloat16() {}

  /** Converts a float to the nearest bfloat16, with ties to even. Every NaN gives 0x7FC0. */
  public static short fromFloat(float value) {
    return (short) (HalfFloats.roundToUpperHalf(Float.floatToIntBits(value)) >> 16);
  }

  /** Converts a bfloat16 to a float, exactly. */
  public static float toFloat(short bits) {
    return Float.intBitsToFloat(bits << 16);
  }
}
