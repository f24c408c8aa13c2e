package io.verbs4j.cli.collective;

import static io.verbs4j.cli.collective.Task.ROOT;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.verbs4j.fabric.BFloat16;
import io.verbs4j.fabric.Data;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Reduction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.LongStream;

/**
 * One rank's buffers. Every element is a small whole number that follows from its rank, place and
 * round, so sums are exact in any order and each rank can work out what it must get.
 */
final class Vectors {
  /** The reductions whose results can be predicted. */
  static final List<Reduction> REDUCTIONS =
      List.of(
          Reduction.SUM,
          Reduction.AVERAGE,
          Reduction.MIN,
          Reduction.MAX,
          Reduction.MIN_LOCATION,
          Reduction.MAX_LOCATION);

  private static final int CACHE_LINE = 64;

  final Data input;
  final Data output;
  private final MemorySegment expected;
  private final Task task;
  private final int rank;
  private final int largest;

  Vectors(Arena arena, Task task, int rank) {
    this.task = task;
    this.rank = rank;
    input = allocate(arena, true);
    output = allocate(arena, false);
    expected = arena.allocate(task.type().bytes(), Long.BYTES);
    // 16-bit floats hold every whole number only up to these.
    int exact =
        task.type() == DataType.BFLOAT16 ? 256 : task.type() == DataType.FLOAT16 ? 2048 : 1 << 24;
    largest = Math.min(Byte.MAX_VALUE, task.workload().reduces() ? exact / task.ranks() : exact);
  }

  void prepare(int round) {
    long at = 0;
    long[] counts = task.counts(true, rank);
    for (int slice = 0; slice < counts.length; slice++) {
      for (long i = 0; i < counts[slice]; i++) {
        store(input.segment(), at++, (double) value(rank, slice, i, round));
      }
    }
    output.segment().fill((byte) -1);
  }

  /** The index of the first element of the output that is wrong, or -1. */
  long firstWrong(int round) {
    int width = task.type().bytes();
    boolean untouched = task.workload() == Workload.EXCLUSIVE_SCAN && rank == 0;
    long at = 0;
    long[] counts = task.counts(false, rank);
    expected.fill((byte) -1);
    for (int slice = 0; slice < counts.length; slice++) {
      for (long i = 0; i < counts[slice]; i++, at++) {
        if (!untouched) {
          store(expected, 0, result(slice, i, round));
        }
        if (MemorySegment.mismatch(
                expected, 0, width, output.segment(), at * width, (at + 1) * width)
            >= 0) {
          return at;
        }
      }
    }
    return -1;
  }

  private Data allocate(Arena arena, boolean isInput) {
    long bytes = task.total(isInput, rank) * task.type().bytes();
    Data whole = Data.of(arena.allocate(bytes, CACHE_LINE), task.type());
    return task.workload().isUneven() && task.isSliced(isInput, rank)
        ? whole.sliced(
            LongStream.of(task.counts(isInput, rank)).mapToInt(Math::toIntExact).toArray())
        : whole;
  }

  private double result(int slice, long index, int round) {
    int ranks = task.ranks();
    return switch (task.workload()) {
      case BARRIER, BROADCAST -> value(ROOT, 0, index, round);
      case ALLREDUCE, REDUCE -> reduced(ranks, 0, index, round);
      case SCAN -> reduced(rank + 1, 0, index, round);
      case EXCLUSIVE_SCAN -> reduced(rank, 0, index, round);
      case REDUCE_SCATTER, REDUCE_SCATTERV -> reduced(ranks, rank, index, round);
      case SCATTER, SCATTERV -> value(ROOT, rank, index, round);
      case ALLGATHER, ALLGATHERV, GATHER, GATHERV -> value(slice, 0, index, round);
      case ALL_TO_ALL, ALLTOALLV -> value(slice, rank, index, round);
      case SEND, SENDRECV -> value(Math.floorMod(rank - 1, ranks), 0, index, round);
      case SPLIT -> value(ranks - 1, 0, index, round);
    };
  }

  private double reduced(int ranks, int slice, long index, int round) {
    Reduction reduction = task.reduction();
    boolean pairs = reduction == Reduction.MIN_LOCATION || reduction == Reduction.MAX_LOCATION;
    int sign = reduction == Reduction.MAX || reduction == Reduction.MAX_LOCATION ? -1 : 1;
    long sum = 0;
    long best = Long.MAX_VALUE;
    for (int other = 0; other < ranks; other++) {
      int value = value(other, slice, pairs ? index & -2 : index, round);
      sum += value;
      // The value decides, and then the location in the lowest byte.
      best =
          Math.min(best, 256L * sign * value + (pairs ? value(other, slice, index | 1, round) : 0));
    }
    return switch (reduction) {
      case SUM -> (double) sum;
      case AVERAGE -> (double) sum / ranks;
      default -> (double) (pairs && index % 2 == 1 ? best & 0xFF : sign * (best >> 8));
    };
  }

  private int value(int from, int slice, long index, int round) {
    long mixed =
        (index + ((from + 1L) << 44) + ((long) slice << 54) + ((long) round << 28))
            * 0x9E3779B97F4A7C15L;
    return (int) (((mixed ^ (mixed >>> 31)) * 0xBF58476D1CE4E5B9L) >>> 33) % (largest + 1);
  }

  private void store(MemorySegment vector, long index, double value) {
    switch (task.type()) {
      case INT8, UINT8 -> vector.setAtIndex(JAVA_BYTE, index, (byte) (long) value);
      case INT16, UINT16 -> vector.setAtIndex(JAVA_SHORT, index, (short) (long) value);
      case INT32, UINT32 -> vector.setAtIndex(JAVA_INT, index, (int) value);
      case INT64, UINT64 -> vector.setAtIndex(JAVA_LONG, index, (long) value);
      case FLOAT16 -> vector.setAtIndex(JAVA_SHORT, index, Float.floatToFloat16((float) value));
      case BFLOAT16 -> vector.setAtIndex(JAVA_SHORT, index, BFloat16.fromFloat((float) value));
      case FLOAT -> vector.setAtIndex(JAVA_FLOAT, index, (float) value);
      case DOUBLE -> vector.setAtIndex(JAVA_DOUBLE, index, value);
    }
  }
}
