package io.verbs4j.ibverbs.abi;

import io.verbs4j.linux.Pages;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A C structure.
 *
 * @param growing whether later releases append to it; calls then pass its size, or use a prefix
 */
public record Struct(String name, int size, boolean growing) {
  /** How much longer glibc's {@code pthread_mutex_t} is here than on x86-64. */
  static final int MUTEX_EXCESS = "aarch64".equals(System.getProperty("os.arch")) ? 8 : 0;

  public static Struct of(String name, int size) {
    return new Struct(name, size, false);
  }

  public static Struct growing(String name, int size) {
    return new Struct(name, size, true);
  }

  /** Allocates a zeroed structure, and returns its address. */
  public long allocate(Arena arena) {
    return arena.allocate(size, Long.BYTES).address();
  }

  /** Zeroes the structure at an address. */
  public void clear(long address) {
    Pages.ALL.asSlice(address, size).fill((byte) 0);
  }

  public void copy(long from, long to) {
    MemorySegment.copy(Pages.ALL, from, Pages.ALL, to, size);
  }
}
