package io.verbs4j.fabric.reduce;

import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;

/** The loops for one primitive type, over an array of its own. */
interface Kernel {
  /**
   * The most bytes that the kernel takes at once, which keeps its arrays in the first-level cache.
   */
  default int blockBytes() {
    return Reducer.BLOCK_BYTES;
  }

  void load(MemorySegment left, long offset, int count);

  /** Combines what has been loaded with a range of a segment, in the array. */
  void apply(Reduction reduction, boolean unsigned, MemorySegment right, long at, int count);

  /** Divides what has been loaded, which must be floating-point numbers. */
  default void divide(int divisor, int count) {
    throw new UnsupportedOperationException("integers are widened to be averaged");
  }

  void store(MemorySegment result, long offset, int count);

  static IllegalArgumentException lacks(Reduction reduction) {
    return new IllegalArgumentException("this kernel has no loop for " + reduction);
  }
}
