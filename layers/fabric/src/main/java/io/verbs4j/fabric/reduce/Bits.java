package io.verbs4j.fabric.reduce;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.verbs4j.fabric.DataType;
import java.lang.foreign.MemorySegment;

/** An element of any type as a {@code long}. */
final class Bits {
  private Bits() {}

  static boolean isUnsigned(DataType type) {
    return type == DataType.UINT8
        || type == DataType.UINT16
        || type == DataType.UINT32
        || type == DataType.UINT64;
  }

  /** Reads an element, extended by its sign unless the type is unsigned. */
  static long get(DataType type, MemorySegment memory, long at) {
    long bits =
        switch (type.bytes()) {
          case 1 -> memory.get(JAVA_BYTE, at);
          case 2 -> memory.get(JAVA_SHORT_UNALIGNED, at);
          case 4 -> memory.get(JAVA_INT_UNALIGNED, at);
          default -> memory.get(JAVA_LONG_UNALIGNED, at);
        };
    return isUnsigned(type) ? bits & -1L >>> (Long.SIZE - Byte.SIZE * type.bytes()) : bits;
  }

  static void set(DataType type, MemorySegment memory, long at, long bits) {
    switch (type.bytes()) {
      case 1 -> memory.set(JAVA_BYTE, at, (byte) bits);
      case 2 -> memory.set(JAVA_SHORT_UNALIGNED, at, (short) bits);
      case 4 -> memory.set(JAVA_INT_UNALIGNED, at, (int) bits);
      default -> memory.set(JAVA_LONG_UNALIGNED, at, bits);
    }
  }
}
