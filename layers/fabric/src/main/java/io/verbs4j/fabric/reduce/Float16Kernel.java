package io.verbs4j.fabric.reduce;

import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;

/** Reductions of IEEE 754 binary16 elements, which are computed as floats. */
final class Float16Kernel implements Kernel {
  private final short[] halves = new short[2048];
  private final int[] pairs = new int[halves.length / 2];
  private final MemorySegment pairBytes = MemorySegment.ofArray(pairs);
  private final float[] lefts = new float[halves.length];
  private final float[] rights = new float[halves.length];

  @Override
  public int blockBytes() {
    return halves.length * Short.BYTES;
  }

  @Override
  public void load(MemorySegment left, long offset, int count) {
    widen(left, offset, lefts, count);
  }

  @Override
  public void apply(
      Reduction reduction, boolean unsigned, MemorySegment right, long at, int count) {
    widen(right, at, rights, count);
    FloatKernel.apply(reduction, lefts, rights, count);
  }

  @Override
  public void store(MemorySegment result, long offset, int count) {
    short[] to = halves;
    float[] from = lefts;
    for (int i = 0; i < count; i++) {
      to[i] = Float.floatToFloat16(from[i]);
    }
    MemorySegment.copy(to, 0, pairBytes, JAVA_SHORT_UNALIGNED, 0, count);
    HalfFloats.unifyNaNs(pairs, HalfFloats.pairsIn(count), 0x7C00, 0x7E00);
    MemorySegment.copy(pairBytes, 0, result, offset, (long) count * Short.BYTES);
  }

  @Override
  public void divide(int divisor, int count) {
    FloatKernel.divide(lefts, divisor, count);
  }

  /** The working array: what has been loaded, and what will be stored. */
  float[] floats() {
    return lefts;
  }

  private void widen(MemorySegment source, long offset, float[] to, int count) {
    short[] from = halves;
    MemorySegment.copy(source, JAVA_SHORT_UNALIGNED, offset, from, 0, count);
    for (int i = 0; i < count; i++) {
      to[i] = Float.float16ToFloat(from[i]);
    }
  }
}
