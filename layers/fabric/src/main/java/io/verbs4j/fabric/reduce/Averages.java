package io.verbs4j.fabric.reduce;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.fabric.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Turns an average into a sum, which any provider can carry, and the sum back into the average.
 * Types whose sum would soon overflow travel wider: {@code FLOAT16} as floats, and integers as a
 * long, or with 64 bits as a long for each half. For one operation at a time.
 */
public final class Averages {
  private static final long LOWER_HALF = 0xFFFF_FFFFL;

  private final Float16Kernel halves = new Float16Kernel();
  private final Kernel bfloats = new BFloat16Kernel();
  private final Kernel floats = new FloatKernel();
  private final Kernel doubles = new DoubleKernel();
  private MemorySegment scratch = MemorySegment.NULL;

  /** Creates an instance with no scratch memory yet. */
  public Averages() {}

  /** The type in which elements are summed. */
  public static DataType sumType(DataType type) {
    return switch (type) {
      case BFLOAT16, FLOAT, DOUBLE -> type;
      case FLOAT16 -> DataType.FLOAT;
      default -> DataType.INT64;
    };
  }

  /** The bytes that one element takes while it is summed. */
  public static int sumBytes(DataType type) {
    return type == DataType.INT64 || type == DataType.UINT64 ? 16 : sumType(type).bytes();
  }

  /** Copies the input into wider elements. The result is valid until the next call. */
  public MemorySegment widen(DataType type, MemorySegment input) {
    long count = input.byteSize() / type.bytes();
    long bytes = count * sumBytes(type);
    if (bytes > scratch.byteSize()) {
      scratch = Arena.ofAuto().allocate(bytes, Long.BYTES);
    }
    if (type == DataType.FLOAT16) {
      int most = halves.blockBytes() / Short.BYTES;
      for (long done = 0; done < count; done += most) {
        int block = (int) Math.min(most, count - done);
        halves.load(input, done * Short.BYTES, block);
        MemorySegment.copy(halves.floats(), 0, scratch, JAVA_FLOAT, done * Float.BYTES, block);
      }
    } else {
      for (long i = 0; i < count; i++) {
        widenInteger(type, Bits.get(type, input, i * type.bytes()), i);
      }
    }
    return scratch.asSlice(0, bytes);
  }

  /** Fills the output with the sums divided by the number of their terms. */
  public void divide(DataType type, MemorySegment sums, int terms, MemorySegment output) {
    long count = output.byteSize() / type.bytes();
    switch (type) {
      case FLOAT16 -> divide(halves, type, sums, terms, output);
      case BFLOAT16 -> divide(bfloats, type, sums, terms, output);
      case FLOAT -> divide(floats, type, sums, terms, output);
      case DOUBLE -> divide(doubles, type, sums, terms, output);
      default -> {
        for (long i = 0; i < count; i++) {
          Bits.set(type, output, i * type.bytes(), integerAverage(type, sums, i, terms));
        }
      }
    }
  }

  private void divide(
      Kernel kernel, DataType type, MemorySegment sums, int terms, MemorySegment output) {
    long count = output.byteSize() / type.bytes();
    int most = kernel.blockBytes() / type.bytes();
    for (long done = 0; done < count; done += most) {
      int block = (int) Math.min(most, count - done);
      if (type == DataType.FLOAT16) {
        MemorySegment.copy(sums, JAVA_FLOAT, done * Float.BYTES, halves.floats(), 0, block);
      } else {
        kernel.load(sums, done * type.bytes(), block);
      }
      kernel.divide(terms, block);
      kernel.store(output, done * type.bytes(), block);
    }
  }

  private void widenInteger(DataType type, long value, long index) {
    if (type.bytes() < Long.BYTES) {
      scratch.setAtIndex(JAVA_LONG, index, value);
    } else {
      scratch.setAtIndex(JAVA_LONG, 2 * index, Bits.isUnsigned(type) ? value >>> 32 : value >> 32);
      scratch.setAtIndex(JAVA_LONG, 2 * index + 1, value & LOWER_HALF);
    }
  }

  /** One average of integers, rounded towards zero. */
  private static long integerAverage(DataType type, MemorySegment sums, long index, int terms) {
    if (type.bytes() < Long.BYTES) {
      return sums.getAtIndex(JAVA_LONG, index) / terms;
    }
    long lower = sums.getAtIndex(JAVA_LONG, 2 * index + 1);
    long upper = sums.getAtIndex(JAVA_LONG, 2 * index) + (lower >>> 32);
    long rest = (long) Math.floorMod(upper, terms) << 32 | (lower & LOWER_HALF);
    long floor = (Math.floorDiv(upper, terms) << 32) + rest / terms;
    return upper < 0 && rest % terms != 0 ? floor + 1 : floor;
  }
}
