package io.verbs4j.ibverbs.abi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.verbs4j.linux.Pages;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/** A member of a C structure. The compiler folds a record in a constant down to one access. */
public record Field(String name, int offset, int size) {
  /** What a pointer to a pointer, an {@code int} or a short points to. */
  public static final Field POINTER = new Field("*", 0, 8);

  public static final Field INTEGER = new Field("*", 0, 4);
  public static final Field SHORT = new Field("*", 0, 2);

  // No address has the top bits set. Once the compiler knows that, it drops every bounds check.
  private static final long ADDRESS_BITS = -1L >>> 2;
  private static final VarHandle LONG = JAVA_LONG_UNALIGNED.varHandle();
  private static final VarHandle INT = JAVA_INT_UNALIGNED.varHandle();

  public long address(long struct) {
    return struct + offset;
  }

  /** The value, taken as unsigned. */
  public long get(long struct) {
    long at = (struct & ADDRESS_BITS) + offset;
    return switch (size) {
      case 8 -> (long) LONG.get(Pages.ALL, at);
      case 4 -> Integer.toUnsignedLong((int) INT.get(Pages.ALL, at));
      case 2 -> Short.toUnsignedLong(Pages.ALL.get(JAVA_SHORT_UNALIGNED, at));
      case 1 -> Byte.toUnsignedLong(Pages.ALL.get(JAVA_BYTE, at));
      default -> throw notANumber();
    };
  }

  public int getInt(long struct) {
    return (int) get(struct);
  }

  public void set(long struct, long value) {
    long at = (struct & ADDRESS_BITS) + offset;
    switch (size) {
      case 8 -> LONG.set(Pages.ALL, at, value);
      case 4 -> INT.set(Pages.ALL, at, (int) value);
      case 2 -> Pages.ALL.set(JAVA_SHORT_UNALIGNED, at, (short) value);
      case 1 -> Pages.ALL.set(JAVA_BYTE, at, (byte) value);
      default -> throw notANumber();
    }
  }

  public byte[] getBytes(long struct) {
    return Pages.ALL.asSlice(struct + offset, size).toArray(JAVA_BYTE);
  }

  public void setBytes(long struct, byte[] value) {
    MemorySegment.copy(value, 0, Pages.ALL, JAVA_BYTE, struct + offset, size);
  }

  /** Sets a member that is a string, which must fit. */
  public void setText(long struct, String value) {
    Pages.ALL.asSlice(struct + offset, size).setString(0, value);
  }

  /** The function that this member points to. */
  public MemorySegment function(long struct) {
    return MemorySegment.ofAddress(get(struct));
  }

  private IllegalStateException notANumber() {
    return new IllegalStateException(name + " is not a number");
  }
}
