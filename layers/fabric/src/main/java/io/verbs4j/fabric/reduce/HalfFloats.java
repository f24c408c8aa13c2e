package io.verbs4j.fabric.reduce;

/**
 * Rounds to 16-bit floats, with no branch, so that loops of it are vectorised. Every NaN gives the
 * same bits: which operand's payload survives an addition depends on the CPU and on the JIT.
 */
public final class HalfFloats {
  private HalfFloats() {}

  /** The nearest bfloat16 in the upper 16 bits. The lower ones mean nothing. */
  public static int roundToUpperHalf(float value) {
    int bits = plainBits(value);
    return bits + 0x7FFF + (bits >>> 16 & 1);
  }

  static short toFloat16(float value) {
    return Float.floatToFloat16(Float.intBitsToFloat(plainBits(value)));
  }

  /** As {@link Float#floatToIntBits}. */
  private static int plainBits(float value) {
    int bits = Float.floatToRawIntBits(value);
    int ifNaN = (0x7F80_0000 - (bits & 0x7FFF_FFFF)) >> 31;
    return bits ^ ((bits ^ 0x7FC0_0000) & ifNaN);
  }
}
