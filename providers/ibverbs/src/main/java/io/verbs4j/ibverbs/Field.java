package io.verbs4j.ibverbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.verbs4j.linux.Pages;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/** A member of a C structure. The compiler folds a record in a constant down to one access. */
record Field(String name, int offset, int size) {
  // No address has the top bits set. Once the compiler knows that, it drops every bounds check.
  private static final long ADDRESS_BITS = -1L >>> 2;
  private static final VarHandle LONG = JAVA_LONG_UNALIGNED.varHandle();
  private static final VarHandle INT = JAVA_INT_UNALIGNED.varHandle();

  long address(long struct) {
    return struct + offset;
  }

  /** The value, taken as unsigned. */
  long get(long struct) {
    long at = (struct & ADDRESS_BITS) + offset;
    return switch (size) {
      case 8 -> (long) LONG.get(Pages.ALL, at);
      case 4 -> Integer.toUnsignedLong((int) INT.get(Pages.ALL, at));
      case 2 -> Short.toUnsignedLong(Pages.ALL.get(JAVA_SHORT_UNALIGNED, at));
      case 1 -> Byte.toUnsignedLong(Pages.ALL.get(JAVA_BYTE, at));
      default -> throw notANumber();
    };
  }

  int getInt(long struct) {
    return (int) get(struct);
  }

  void set(long struct, long value) {
    long at = (struct & ADDRESS_BITS) + offset;
    switch (size) {
      case 8 -> LONG.set(Pages.ALL, at, value);
      case 4 -> INT.set(Pages.ALL, at, (int) value);
      case 2 -> Pages.ALL.set(JAVA_SHORT_UNALIGNED, at, (short) value);
      case 1 -> Pages.ALL.set(JAVA_BYTE, at, (byte) value);
      default -> throw notANumber();
    }
  }

  byte[] getBytes(long struct) {
    return Native.read(struct + offset, size);
  }

  void setBytes(long struct, byte[] value) {
    MemorySegment.copy(value, 0, Pages.ALL, JAVA_BYTE, struct + offset, size);
  }

  /** The function that this member points to. */
  MemorySegment function(long struct) {
    return MemorySegment.ofAddress(get(struct));
  }

  private IllegalStateException notANumber() {
    return new IllegalStateException(name + " is not a number");
  }
}
