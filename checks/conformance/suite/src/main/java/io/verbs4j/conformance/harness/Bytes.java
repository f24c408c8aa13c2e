package io.verbs4j.conformance.harness;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.MemoryRegion;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;

/** Test data that each end can make from a seed, and in which a shifted or lost byte shows. */
public final class Bytes {
  private Bytes() {}

  /** Bytes that are never zero. A shorter pattern of the same seed is a prefix of a longer one. */
  public static byte[] pattern(long seed, int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(seed).nextBytes(bytes);
    for (int i = 0; i < length; i++) {
      bytes[i] |= 1;
    }
    return bytes;
  }

  public static void fill(MemoryRegion region, long offset, int length, long seed) {
    MemorySegment.copy(pattern(seed, length), 0, region.segment(), JAVA_BYTE, offset, length);
  }

  public static byte[] read(MemoryRegion region, long offset, int length) {
    return region.segment().asSlice(offset, length).toArray(JAVA_BYTE);
  }

  public static boolean holds(MemoryRegion region, long offset, int length, long seed) {
    return mismatch(region, offset, pattern(seed, length)) < 0;
  }

  public static void assertFilled(MemoryRegion region, long offset, int length, long seed) {
    assertHolds(region, offset, pattern(seed, length));
  }

  public static void assertZero(MemoryRegion region, long offset, int length) {
    assertHolds(region, offset, new byte[length]);
  }

  public static void assertHolds(MemoryRegion region, long offset, byte[] expected) {
    assertThat(mismatch(region, offset, expected))
        .as("the first wrong byte of %s at offset %s", expected.length, offset)
        .isEqualTo(-1);
  }

  /** The 64-bit word at an offset, in the host's byte order. */
  public static long word(MemoryRegion region, long offset) {
    return (long) JAVA_LONG.varHandle().getVolatile(region.segment(), offset);
  }

  public static void setWord(MemoryRegion region, long offset, long value) {
    JAVA_LONG.varHandle().setVolatile(region.segment(), offset, value);
  }

  private static long mismatch(MemoryRegion region, long offset, byte[] expected) {
    return region
        .segment()
        .asSlice(offset, expected.length)
        .mismatch(MemorySegment.ofArray(expected));
  }
}
