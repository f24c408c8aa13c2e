package io.verbs4j.fabric.reduce;

import static io.verbs4j.fabric.reduce.HalfFloats.pairsIn;
import static io.verbs4j.fabric.reduce.HalfFloats.roundToUpperHalf;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;

/**
 * Reductions of bfloat16 elements, which are computed as floats. It reads them in pairs, as ints,
 * so that no loop changes the width of its lanes. Bits become floats by being copied, since JDK 25
 * vectorises no loop that has {@link Float#intBitsToFloat}.
 */
final class BFloat16Kernel implements Kernel {
  private static final int PAIRS = 1024;
  private static final int UPPER = 0xFFFF_0000;

  private final int[] uppers = new int[PAIRS];
  private final int[] lowers = new int[PAIRS];
  private final MemorySegment upperBytes = MemorySegment.ofArray(uppers);
  private final MemorySegment lowerBytes = MemorySegment.ofArray(lowers);
  // The upper halves, and then the lower ones.
  private final float[] lefts = new float[2 * PAIRS];
  private final float[] rights = new float[2 * PAIRS];

  @Override
  public int blockBytes() {
    return PAIRS * Integer.BYTES;
  }

  @Override
  public void load(MemorySegment left, long offset, int count) {
    widen(left, offset, lefts, count);
  }

  @Override
  public void apply(
      Reduction reduction, boolean unsigned, MemorySegment right, long at, int count) {
    widen(right, at, rights, count);
    FloatKernel.apply(reduction, lefts, rights, 2 * pairsIn(count));
  }

  @Override
  public void divide(int divisor, int count) {
    FloatKernel.divide(lefts, divisor, 2 * pairsIn(count));
  }

  @Override
  public void store(MemorySegment result, long offset, int count) {
    int[] upper = uppers;
    int[] lower = lowers;
    int pairs = pairsIn(count);
    MemorySegment.copy(lefts, 0, upperBytes, JAVA_FLOAT, 0, pairs);
    MemorySegment.copy(lefts, pairs, lowerBytes, JAVA_FLOAT, 0, pairs);
    for (int i = 0; i < pairs; i++) {
      upper[i] = (roundToUpperHalf(upper[i]) & UPPER) | roundToUpperHalf(lower[i]) >>> 16;
    }
    HalfFloats.unifyNaNs(upper, pairs, 0x7F80, 0x7FC0);
    MemorySegment.copy(upperBytes, 0, result, offset, (long) count * Short.BYTES);
  }

  private void widen(MemorySegment source, long offset, float[] target, int count) {
    int[] upper = uppers;
    int[] lower = lowers;
    int pairs = pairsIn(count);
    MemorySegment.copy(source, offset, upperBytes, 0, (long) count * Short.BYTES);
    for (int i = 0; i < pairs; i++) {
      lower[i] = upper[i] << 16;
    }
    // Two loops are quicker than one with two stores.
    for (int i = 0; i < pairs; i++) {
      upper[i] &= UPPER;
    }
    MemorySegment.copy(upperBytes, JAVA_FLOAT, 0, target, 0, pairs);
    MemorySegment.copy(lowerBytes, JAVA_FLOAT, 0, target, pairs, pairs);
  }
}
