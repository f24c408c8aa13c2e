package io.verbs4j.soak;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;

/** Bytes that depend on a key and on their position, so that stale or misplaced ones show. */
final class Payload {
  private Payload() {}

  static void fill(MemorySegment bytes, long key) {
    long words = bytes.byteSize() / 8;
    for (long i = 0; i < words; i++) {
      bytes.set(JAVA_LONG_UNALIGNED, 8 * i, word(key, i));
    }
    for (long at = 8 * words; at < bytes.byteSize(); at++) {
      bytes.set(JAVA_BYTE, at, (byte) word(key, at));
    }
  }

  /** The bytes are those of a fill from a word onwards. Only a whole fill may end within a word. */
  static void check(MemorySegment bytes, long key, long firstWord, String what) {
    long words = bytes.byteSize() / 8;
    for (long i = 0; i < words; i++) {
      if (bytes.get(JAVA_LONG_UNALIGNED, 8 * i) != word(key, firstWord + i)) {
        throw wrong(what, 8 * i, bytes);
      }
    }
    for (long at = 8 * words; at < bytes.byteSize(); at++) {
      if (bytes.get(JAVA_BYTE, at) != (byte) word(key, at)) {
        throw wrong(what, at, bytes);
      }
    }
  }

  private static long word(long key, long index) {
    long mixed = (key * 0x1_0000_0001L + index) * 0x9E37_79B9_7F4A_7C15L;
    return mixed ^ (mixed >>> 29);
  }

  private static AssertionError wrong(String what, long at, MemorySegment bytes) {
    return new AssertionError(what + " has wrong data at byte " + at + " of " + bytes.byteSize());
  }
}
