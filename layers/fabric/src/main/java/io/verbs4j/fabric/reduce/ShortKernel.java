package io.verbs4j.fabric.reduce;

import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;

/** Reductions of {@code short} elements. */
final class ShortKernel implements Kernel {
  private final short[] lefts = new short[Reducer.BLOCK_BYTES / Short.BYTES];

  @Override
  public void load(MemorySegment left, long offset, int count) {
    MemorySegment.copy(left, JAVA_SHORT_UNALIGNED, offset, lefts, 0, count);
  }

  @Override
  public void apply(
      Reduction reduction, boolean unsigned, MemorySegment right, long at, int count) {
    short[] a = lefts;

    // Flipping the sign bit turns unsigned order into signed order.
    int sign = unsigned ? Short.MIN_VALUE : 0;
    switch (reduction) {
      case MIN -> {
        for (int i = 0; i < count; i++) {
          a[i] = (short) (Math.min(a[i] ^ sign, get(right, at, i) ^ sign) ^ sign);
        }
      }
      case MAX -> {
        for (int i = 0; i < count; i++) {
          a[i] = (short) (Math.max(a[i] ^ sign, get(right, at, i) ^ sign) ^ sign);
        }
      }
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] = (short) (a[i] + get(right, at, i));
        }
      }
      case PRODUCT -> {
        for (int i = 0; i < count; i++) {
          a[i] = (short) (a[i] * get(right, at, i));
        }
      }
      case LOGICAL_OR -> {
        for (int i = 0; i < count; i++) {
          a[i] = (short) (truth(a[i]) | truth(get(right, at, i)));
        }
      }
      case BITWISE_OR -> {
        for (int i = 0; i < count; i++) {
          a[i] = (short) (a[i] | get(right, at, i));
        }
      }
      case LOGICAL_AND -> {
        for (int i = 0; i < count; i++) {
          a[i] = (short) (truth(a[i]) & truth(get(right, at, i)));
        }
      }
      case BITWISE_AND -> {
        for (int i = 0; i < count; i++) {
          a[i] = (short) (a[i] & get(right, at, i));
        }
      }
      case LOGICAL_XOR -> {
        for (int i = 0; i < count; i++) {
          a[i] = (short) (truth(a[i]) ^ truth(get(right, at, i)));
        }
      }
      case BITWISE_XOR -> {
        for (int i = 0; i < count; i++) {
          a[i] = (short) (a[i] ^ get(right, at, i));
        }
      }
      default -> throw Kernel.lacks(reduction);
    }
  }

  @Override
  public void store(MemorySegment result, long offset, int count) {
    MemorySegment.copy(lefts, 0, result, JAVA_SHORT_UNALIGNED, offset, count);
  }

  private static short get(MemorySegment right, long at, int i) {
    return right.get(JAVA_SHORT_UNALIGNED, at + (long) i * Short.BYTES);
  }

  private static int truth(int value) {
    return (value | -value) >>> 31;
  }
}
