package io.verbs4j.fabric.reduce;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;

import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;

/** Reductions of {@code double} elements. */
final class DoubleKernel implements Kernel {
  private final double[] lefts = new double[Reducer.BLOCK_BYTES / Double.BYTES];
  private final double[] rights = new double[lefts.length];

  @Override
  public void load(MemorySegment left, long offset, int count) {
    MemorySegment.copy(left, JAVA_DOUBLE_UNALIGNED, offset, lefts, 0, count);
  }

  @Override
  public void apply(
      Reduction reduction, boolean unsigned, MemorySegment right, long at, int count) {
    double[] a = lefts;
    double[] b = rights;
    MemorySegment.copy(right, JAVA_DOUBLE_UNALIGNED, at, b, 0, count);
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
    double[] values = lefts;
    for (int i = 0; i < count; i++) {
      values[i] /= divisor;
    }
  }

  @Override
  public void store(MemorySegment result, long offset, int count) {
    MemorySegment.copy(lefts, 0, result, JAVA_DOUBLE_UNALIGNED, offset, count);
  }

  private static int truth(double value) {
    return value != 0 ? 1 : 0;
  }
}
