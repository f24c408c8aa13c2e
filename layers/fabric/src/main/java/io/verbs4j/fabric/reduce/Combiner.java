package io.verbs4j.fabric.reduce;

import java.lang.foreign.MemorySegment;

/** A reduction whose operands may be several elements. */
interface Combiner {
  /** As {@link Reducer#combine}. */
  void combine(
      MemorySegment left,
      long leftOffset,
      MemorySegment right,
      long rightOffset,
      MemorySegment result,
      long resultOffset,
      int length);
}
