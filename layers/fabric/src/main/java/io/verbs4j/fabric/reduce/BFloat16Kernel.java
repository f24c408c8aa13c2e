package io.verbs4j.fabric.reduce;

import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;

/**
 * Reductions of bfloat16 elements, which are computed as floats. It reads them in pairs, as ints,
 * so that no loop has to change the width of its lanes.
 */
final class BFloat16Kernel implements Kernel {
  private static final int UPPER = 0xFFFF_0000;

  private final int[] pairs = new int[Reducer.BLOCK_BYTES / Integer.BYTES];
  private final MemorySegment pairBytes = MemorySegment.ofArray(pairs);
  private final float[] lowerLefts = new float[pairs.length];
  private final float[] upperLefts = new float[pairs.length];
  private final float[] lowerRights = new float[pairs.length];
  private final float[] upperRights = new float[pairs.length];

  @Override
  public void load(MemorySegment left, long offset, int count) {
    widen(left, offset, lowerLefts, upperLefts, count);
  }

  @Override
  public void apply(
      Reduction reduction, boolean unsigned, MemorySegment right, long at, int count) {
    widen(right, at, lowerRights, upperRights, count);
    FloatKernel.apply(reduction, lowerLefts, lowerRights, pairsIn(count));
    FloatKernel.apply(reduction, upperLefts, upperRights, pairsIn(count));
  }

  @Override
  public void divide(int divisor, int count) {
    FloatKernel.divide(lowerLefts, divisor, pairsIn(count));
    FloatKernel.divide(upperLefts, divisor, pairsIn(count));
  }

  @Override
  public void store(MemorySegment result, long offset, int count) {
    int[] to = pairs;
    float[] lower = lowerLefts;
    float[] upper = upperLefts;
    int used = pairsIn(count);
    for (int i = 0; i < used; i++) {
      to[i] = HalfFloats.roundToUpperHalf(lower[i]) >>> 16;
    }
    for (int i = 0; i < used; i++) {
      to[i] |= HalfFloats.roundToUpperHalf(upper[i]) & UPPER;
    }
    MemorySegment.copy(pairBytes, 0, result, offset, (long) count * Short.BYTES);
  }

  private void widen(MemorySegment source, long offset, float[] lower, float[] upper, int count) {
    MemorySegment.copy(source, offset, pairBytes, 0, (long) count * Short.BYTES);
    int[] from = pairs;
    int used = pairsIn(count);
    for (int i = 0; i < used; i++) {
      lower[i] = Float.intBitsToFloat(from[i] << 16);
    }
    for (int i = 0; i < used; i++) {
      upper[i] = Float.intBitsToFloat(from[i] & UPPER);
    }
  }

  private static int pairsIn(int count) {
    return (count + 1) >> 1;
  }
}
