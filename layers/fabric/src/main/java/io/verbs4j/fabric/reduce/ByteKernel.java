package io.verbs4j.fabric.reduce;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;

/** Reductions of {@code byte} elements. */
final class ByteKernel implements Kernel {
  private final byte[] lefts = new byte[Reducer.BLOCK_BYTES / Byte.BYTES];

  @Override
  public void load(MemorySegment left, long offset, int count) {
    MemorySegment.copy(left, JAVA_BYTE, offset, lefts, 0, count);
  }

  @Override
  public void apply(
      Reduction reduction, boolean unsigned, MemorySegment right, long at, int count) {
    byte[] a = lefts;

    // Flipping the sign bit turns unsigned order into signed order.
    int sign = unsigned ? Byte.MIN_VALUE : 0;
    switch (reduction) {
      case MIN -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (Math.min(a[i] ^ sign, get(right, at, i) ^ sign) ^ sign);
        }
      }
      case MAX -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (Math.max(a[i] ^ sign, get(right, at, i) ^ sign) ^ sign);
        }
      }
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (a[i] + get(right, at, i));
        }
      }
      case PRODUCT -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (a[i] * get(right, at, i));
        }
      }
      case LOGICAL_OR -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (truth(a[i]) | truth(get(right, at, i)));
        }
      }
      case BITWISE_OR -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (a[i] | get(right, at, i));
        }
      }
      case LOGICAL_AND -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (truth(a[i]) & truth(get(right, at, i)));
        }
      }
      case BITWISE_AND -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (a[i] & get(right, at, i));
        }
      }
      case LOGICAL_XOR -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (truth(a[i]) ^ truth(get(right, at, i)));
        }
      }
      case BITWISE_XOR -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (a[i] ^ get(right, at, i));
        }
      }
      default -> throw Kernel.lacks(reduction);
    }
  }

  @Override
  public void store(MemorySegment result, long offset, int count) {
    MemorySegment.copy(lefts, 0, result, JAVA_BYTE, offset, count);
  }

  private static byte get(MemorySegment right, long at, int i) {
    return right.get(JAVA_BYTE, at + i);
  }

  private static int truth(int value) {
    return (value | -value) >>> 31;
  }
}
