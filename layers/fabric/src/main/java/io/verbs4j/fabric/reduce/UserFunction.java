package io.verbs4j.fabric.reduce;

import io.verbs4j.fabric.Operator;
import io.verbs4j.fabric.spi.Pipe;
import java.lang.foreign.MemorySegment;

/** Calls the user's function on copies, which are aligned, and which no peer can write. */
final class UserFunction implements Combiner {
  private final MemorySegment lefts = MemorySegment.ofArray(new long[Pipe.CHUNK_BYTES / 8]);
  private final MemorySegment rights = MemorySegment.ofArray(new long[Pipe.CHUNK_BYTES / 8]);
  private MemorySegment leftPart = lefts;
  private MemorySegment rightPart = rights;
  private Operator.Function function;

  UserFunction(Operator.Function function) {
    this.function = function;
  }

  UserFunction select(Operator.Function chosen) {
    function = chosen;
    return this;
  }

  @Override
  public void combine(
      MemorySegment left,
      long leftOffset,
      MemorySegment right,
      long rightOffset,
      MemorySegment result,
      long resultOffset,
      int length) {
    if (leftPart.byteSize() != length) {
      leftPart = lefts.asSlice(0, length);
      rightPart = rights.asSlice(0, length);
    }
    MemorySegment.copy(left, leftOffset, lefts, 0, length);
    MemorySegment.copy(right, rightOffset, rights, 0, length);
    function.combine(leftPart, rightPart);
    MemorySegment.copy(lefts, 0, result, resultOffset, length);
  }
}
