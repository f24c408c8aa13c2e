package io.verbs4j.fabric.reduce;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;

/** Reductions of {@code float} elements. */
final class FloatKernel implements Kernel {
  private final float[] lefts = new float[Reducer.BLOCK_BYTES / Float.BYTES];
  private final float[] rights = new float[lefts.length];

  @Override
  public void load(MemorySegment left, long offset, int count) {
    MemorySegment.copy(left, JAVA_FLOAT_UNALIGNED, offset, lefts, 0, count);
  }

  @Override
  public void apply(
      Reduction reduction, boolean unsigned, MemorySegment right, long at, int count) {
    MemorySegment.copy(right, JAVA_FLOAT_UNALIGNED, at, rights, 0, count);
    apply(reduction, lefts, rights, count);
  }

  /** Combines two arrays into the first. */
  static void apply(Reduction reduction, float[] a, float[] b, int count) {
    switch (reduction) {
      case MIN -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.min(a[i], b[i]);
        }
      }
      case MAX -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.max(a[i], b[i]);
        }
      }
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] + b[i];
        }
      }
      case PRODUCT -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] * b[i];
        }
      }
      case LOGICAL_OR -> {
        for (int i = 0; i < count; i++) {
          a[i] = truth(a[i]) | truth(b[i]);
        }
      }
      case LOGICAL_AND -> {
        for (int i = 0; i < count; i++) {
          a[i] = truth(a[i]) & truth(b[i]);
        }
      }
      case LOGICAL_XOR -> {
        for (int i = 0; i < count; i++) {
          a[i] = truth(a[i]) ^ truth(b[i]);
        }
      }
      default -> throw Kernel.lacks(reduction);
    }
  }

  @Override
  public void divide(int divisor, int count) {
    divide(lefts, divisor, count);
  }

  static void divide(float[] values, float divisor, int count) {
    for (int i = 0; i < count; i++) {
      values[i] /= divisor;
    }
  }

  @Override
  public void store(MemorySegment result, long offset, int count) {
    MemorySegment.copy(lefts, 0, result, JAVA_FLOAT_UNALIGNED, offset, count);
  }

  private static int truth(float value) {
    return value != 0 ? 1 : 0;
  }
}
