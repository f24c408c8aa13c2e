package io.verbs4j.fabric.spi;

import io.verbs4j.fabric.Operator;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** One call of a collective, valid until it is completed. Its buffers have been checked. */
public interface Operation {
  /** The collective, type, reduction and root, packed as {@link Shape} describes. */
  long shape();

  /**
   * The elements in a slice that no {@link Slices} describe, each of {@link Shape#elementBytes}.
   */
  long count();

  /**
   * The sender's rank, the group's id and the sequence number, packed as {@link Tags} describes.
   */
  long tag();

  /** What this rank contributes. */
  MemorySegment input();

  /** Where this rank's result goes. */
  MemorySegment output();

  /** The input's slices, if they are uneven. */
  default @Nullable Slices inputSlices() {
    return null;
  }

  /** The output's slices, if they are uneven. */
  default @Nullable Slices outputSlices() {
    return null;
  }

  /** The user's reduction, if the shape has one. */
  default Operator.@Nullable Function function() {
    return null;
  }

  /** Reports success to the owner's completion queue. No callback runs inside this call. */
  void complete();
}
