package io.verbs4j.shm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.verbs4j.linux.BulkCopy;
import io.verbs4j.linux.Pages;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Loads and stores by bare address, with no checks. Only for mappings that this provider owns, at
 * addresses that it has checked.
 */
final class Words {
  private static final VarHandle WORD = JAVA_LONG.varHandle();

  private static final VarHandle ARRAY_WORD =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());

  // An address has no bits outside ADDRESS, and an ordered word's is also aligned. Masking tells
  // the compiler so, which removes the tests of bounds and alignment from each access.
  private static final long ADDRESS = -1L >>> 2;
  private static final long WORD_ADDRESS = ADDRESS & -Long.BYTES;

  private Words() {}

  static long get(long address) {
    return Pages.ALL.get(JAVA_LONG_UNALIGNED, address & ADDRESS);
  }

  static void set(long address, long value) {
    Pages.ALL.set(JAVA_LONG_UNALIGNED, address & ADDRESS, value);
  }

  static long getAcquire(long address) {
    return (long) WORD.getAcquire(Pages.ALL, address & WORD_ADDRESS);
  }

  static void setRelease(long address, long value) {
    WORD.setRelease(Pages.ALL, address & WORD_ADDRESS, value);
  }

  static long getVolatile(long address) {
    return (long) WORD.getVolatile(Pages.ALL, address);
  }

  static void setVolatile(long address, long value) {
    WORD.setVolatile(Pages.ALL, address, value);
  }

  static long getAndAdd(long address, long addend) {
    return (long) WORD.getAndAdd(Pages.ALL, address, addend);
  }

  static long compareAndExchange(long address, long expected, long update) {
    return (long) WORD.compareAndExchange(Pages.ALL, address, expected, update);
  }

  /** For a few bytes, two loads and stores that may overlap cost less than a bulk copy's set-up. */
  static void copy(long from, long to, int length) {
    if (length == Long.BYTES) {
      set(to, get(from));
    } else if (length < Long.BYTES) {
      copyPartOfWord(from, to, length);
    } else if (length <= 2 * Long.BYTES) {
      copyEnds(from, to, length - Long.BYTES);
    } else {
      copyLonger(from, to, length);
    }
  }

  static void copy(byte[] from, int offset, long to, int length) {
    if (length >= Long.BYTES && length <= 2 * Long.BYTES) {
      set(to, (long) ARRAY_WORD.get(from, offset));
      set(to + length - Long.BYTES, (long) ARRAY_WORD.get(from, offset + length - Long.BYTES));
    } else {
      MemorySegment.copy(from, offset, Pages.ALL, JAVA_BYTE, to, length);
    }
  }

  private static void copyEnds(long from, long to, int lastAt) {
    long first = get(from);
    long last = get(from + lastAt);
    set(to, first);
    set(to + lastAt, last);
  }

  private static void copyLonger(long from, long to, int length) {
    if (length <= 4 * Long.BYTES) {
      copyEnds(from, to, length - Long.BYTES);
      copyEnds(from + Long.BYTES, to + Long.BYTES, length - 3 * Long.BYTES);
    } else {
      BulkCopy.copy(from, to, length);
    }
  }

  private static void copyPartOfWord(long from, long to, int length) {
    for (int at = 0; at < length; at++) {
      Pages.ALL.set(JAVA_BYTE, to + at, Pages.ALL.get(JAVA_BYTE, from + at));
    }
  }
}
