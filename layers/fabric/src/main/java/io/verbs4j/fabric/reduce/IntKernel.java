package io.verbs4j.fabric.reduce;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;

/** Reductions of {@code int} elements. */
final class IntKernel implements Kernel {
  private final int[] lefts = new int[Reducer.BLOCK_BYTES / Integer.BYTES];

  @Override
  public void load(MemorySegment left, long offset, int count) {
    MemorySegment.copy(left, JAVA_INT_UNALIGNED, offset, lefts, 0, count);
  }

  @Override
  public void apply(
      Reduction reduction, boolean unsigned, MemorySegment right, long at, int count) {
    int[] a = lefts;

    // Flipping the sign bit turns unsigned order into signed order.
    int sign = unsigned ? Integer.MIN_VALUE : 0;
    switch (reduction) {
      case MIN -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.min(a[i] ^ sign, get(right, at, i) ^ sign) ^ sign;
        }
      }
      case MAX -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.max(a[i] ^ sign, get(right, at, i) ^ sign) ^ sign;
        }
      }
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] + get(right, at, i);
        }
      }
      case PRODUCT -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] * get(right, at, i);
        }
      }
      case LOGICAL_OR -> {
        for (int i = 0; i < count; i++) {
          a[i] = truth(a[i]) | truth(get(right, at, i));
        }
      }
      case BITWISE_OR -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] | get(right, at, i);
        }
      }
      case LOGICAL_AND -> {
        for (int i = 0; i < count; i++) {
          a[i] = truth(a[i]) & truth(get(right, at, i));
        }
      }
      case BITWISE_AND -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] & get(right, at, i);
        }
      }
      case LOGICAL_XOR -> {
        for (int i = 0; i < count; i++) {
          a[i] = truth(a[i]) ^ truth(get(right, at, i));
        }
      }
      case BITWISE_XOR -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] ^ get(right, at, i);
        }
      }
      default -> throw Kernel.lacks(reduction);
    }
  }

  @Override
  public void store(MemorySegment result, long offset, int count) {
    MemorySegment.copy(lefts, 0, result, JAVA_INT_UNALIGNED, offset, count);
  }

  private static int get(MemorySegment right, long at, int i) {
    return right.get(JAVA_INT_UNALIGNED, at + (long) i * Integer.BYTES);
  }

  private static int truth(int value) {
    return (value | -value) >>> 31;
  }
}
