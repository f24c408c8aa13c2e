package io.verbs4j.fabric.reduce;

import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Operator;
import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Combines vectors, for one thread at a time.
 *
 * <p>The JIT vectorises no loop over two segments, which might overlap. So the left operand passes
 * through an array that fits in the first-level cache, and the right one is read where it arrived.
 * Floating-point numbers are the exception, since JDK 25 vectorises no loop that takes those from a
 * segment.
 */
public final class Reducer {
  static final int BLOCK_BYTES = 8 << 10;

  private final Kernel bytes = new ByteKernel();
  private final Kernel shorts = new ShortKernel();
  private final Kernel ints = new IntKernel();
  private final Kernel longs = new LongKernel();
  private final Kernel floats = new FloatKernel();
  private final Kernel doubles = new DoubleKernel();
  private final Locations locations = new Locations();
  // Created on first use: they are large, and most groups need none of them.
  private @Nullable Kernel halves;
  private @Nullable Kernel bfloats;
  private @Nullable UserFunction user;
  private @Nullable Combiner combiner;
  private Kernel kernel = bytes;
  private Reduction reduction = Reduction.SUM;
  private boolean unsigned;
  private int shift;
  private int blockBytes = BLOCK_BYTES;

  /** Makes later calls of {@link #combine} use a user's function. */
  public void select(Operator.Function function) {
    user = user == null ? new UserFunction(function) : user.select(function);
    combiner = user;
  }

  /** Chooses the arithmetic of the calls that follow. An average is {@link Averages}' job. */
  public void select(DataType type, Reduction chosen) {
    boolean bitwise =
        chosen == Reduction.BITWISE_OR
            || chosen == Reduction.BITWISE_AND
            || chosen == Reduction.BITWISE_XOR;
    reduction = chosen;
    shift = Integer.numberOfTrailingZeros(type.bytes());
    unsigned = Bits.isUnsigned(type);
    combiner =
        chosen == Reduction.MIN_LOCATION || chosen == Reduction.MAX_LOCATION
            ? locations.select(type, chosen == Reduction.MIN_LOCATION)
            : null;
    kernel =
        switch (type) {
          case INT8, UINT8 -> bytes;
          case INT16, UINT16 -> shorts;
          case INT32, UINT32 -> ints;
          case INT64, UINT64 -> longs;
          case FLOAT -> bitwise ? ints : floats;
          case DOUBLE -> bitwise ? longs : doubles;
          case FLOAT16 -> bitwise ? shorts : halves();
          case BFLOAT16 -> bitwise ? shorts : bfloats();
        };
    blockBytes = kernel.blockBytes();
  }

  /** Stores the combination of two ranges of whole operands. The result may replace either. */
  public void combine(
      MemorySegment left,
      long leftOffset,
      MemorySegment right,
      long rightOffset,
      MemorySegment result,
      long resultOffset,
      int length) {
    if (combiner != null) {
      combiner.combine(left, leftOffset, right, rightOffset, result, resultOffset, length);
      return;
    }
    for (int at = 0; at < length; at += blockBytes) {
      int count = Math.min(blockBytes, length - at) >> shift;
      kernel.load(left, leftOffset + at, count);
      kernel.apply(reduction, unsigned, right, rightOffset + at, count);
      kernel.store(result, resultOffset + at, count);
    }
  }

  private Kernel halves() {
    halves = halves == null ? new Float16Kernel() : halves;
    return halves;
  }

  private Kernel bfloats() {
    bfloats = bfloats == null ? new BFloat16Kernel() : bfloats;
    return bfloats;
  }
}
