package io.verbs4j.fabric.reduce;

/** The bits of 16-bit floats, worked on in loops with no branch, so that they are vectorised. */
public final class HalfFloats {
  private static final int SIGNS = 0x8000_8000;

  private HalfFloats() {}

  /**
   * Rounds a float's bits so that their upper half is the nearest bfloat16. A NaN must have zeros
   * in its lower half.
   */
  public static int roundToUpperHalf(int bits) {
    return bits + 0x7FFF + (bits >>> 16 & 1);
  }

  /**
   * Gives all NaNs in these pairs one pattern. Which operand's payload survives an addition depends
   * on the CPU and on the JIT, and so could differ between ranks.
   */
  static void unifyNaNs(int[] pairs, int count, int infinity, int quietNaN) {
    int headroom = (0x7FFF - infinity) * 0x1_0001;
    int wanted = quietNaN * 0x1_0001;
    int any = 0;
    for (int i = 0; i < count; i++) {
      any |= (pairs[i] & ~SIGNS) + headroom;
    }
    if ((any & SIGNS) == 0) {
      return;
    }
    for (int i = 0; i < count; i++) {
      int beyondInfinity = ((pairs[i] & ~SIGNS) + headroom) & SIGNS;
      int halves = beyondInfinity | (beyondInfinity - (beyondInfinity >>> 15));
      pairs[i] ^= (pairs[i] ^ wanted) & halves;
    }
  }

  static int pairsIn(int count) {
    return (count + 1) >> 1;
  }
}
