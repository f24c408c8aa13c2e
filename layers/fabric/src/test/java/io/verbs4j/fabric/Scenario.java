package io.verbs4j.fabric;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A collective that a seed chooses, and a sequential model of it. Elements are small whole numbers,
 * so that every type holds their sums exactly.
 */
final class Scenario {
  /** The most that one rank's buffers take. */
  static final long MEMORY_BYTES = 8 << 20;

  /** The bytes at which the link, the hand-over or the choice of algorithm changes. */
  private static final int[] THRESHOLDS = {
    0, 8, 256, 484, 512, 4 << 10, 8 << 10, 32 << 10, 128 << 10
  };

  private static final double UNTOUCHED = 99;

  private enum Arithmetic {
    SUM(1),
    MAX(1),
    AVERAGE(1),
    MIN_LOCATION(2),
    MAX_LOCATION(2),
    COMMUTATIVE(3),
    ORDERED(3);

    final int width;

    Arithmetic(int width) {
      this.width = width;
    }

    /** Into the left, at the operand that starts at i. */
    void combine(double[] left, double[] right, int i) {
      switch (this) {
        case SUM, AVERAGE -> left[i] += right[i];
        case MAX -> left[i] = Math.max(left[i], right[i]);
        case MIN_LOCATION, MAX_LOCATION -> {
          double lead = (right[i] - left[i]) * (this == MAX_LOCATION ? 1 : -1);
          if (lead > 0 || (lead == 0 && right[i + 1] < left[i + 1])) {
            System.arraycopy(right, i, left, i, 2);
          }
        }
        case COMMUTATIVE -> {
          left[i] += right[i];
          left[i + 1] = Math.min(left[i + 1], right[i + 1]);
          left[i + 2] = Math.max(left[i + 2], right[i + 2]);
        }
        // The product of upper triangular matrices with ones on the diagonal, modulo 13.
        case ORDERED -> {
          left[i + 2] = (left[i + 2] + right[i + 2] + left[i] * right[i + 1]) % 13;
          left[i] = (left[i] + right[i]) % 13;
          left[i + 1] = (left[i + 1] + right[i + 1]) % 13;
        }
      }
    }
  }

  private final long seed;
  private final int size;
  private final Collective collective;
  private final DataType type;
  private final Arithmetic arithmetic;
  private final int root;
  private final boolean inPlace;
  private final boolean uneven;
  // The elements that go from one rank to another, or with one slice for each rank, row 0.
  private final int[][] counts;

  Scenario(int size, Collective collective, long seed) {
    Random random = new Random(seed * 0x9E37_79B9_7F4A_7C15L);
    this.seed = seed;
    this.size = size;
    this.collective = collective;
    type = pick(random, DataType.values());
    arithmetic = collective.reduces() ? pick(random, Arithmetic.values()) : Arithmetic.SUM;
    root = random.nextInt(size);
    inPlace = random.nextBoolean();
    uneven = (hasSlices(true, root) || hasSlices(false, root)) && random.nextInt(4) > 0;
    boolean pairs = collective == Collective.ALL_TO_ALL;
    int scale = hasSlices(true, root) || hasSlices(false, root) || random.nextBoolean() ? 1 : size;
    int even = count(random, scale);
    counts = new int[size][size];
    for (int from = 0; from < size; from++) {
      for (int to = 0; to < size; to++) {
        int own = uneven && random.nextBoolean() ? count(random, 1) : even;
        counts[from][to] =
            pairs && inPlace && to < from
                ? counts[to][from]
                : pairs || from == 0 ? own : counts[0][to];
      }
    }
  }

  /**
   * Runs it on the heap, off it or in the group's memory, blocking or not, and checks all bytes.
   */
  void run(Group group, MemorySegment registered) throws Exception {
    int rank = group.rank();
    Random random = new Random(~seed * 31 + rank);
    SegmentAllocator memory =
        switch (random.nextInt(3)) {
          case 0 -> (bytes, _) -> arrayOf((int) bytes / type.bytes());
          case 1 -> Arena.ofAuto();
          default -> SegmentAllocator.slicingAllocator(registered);
        };
    int[] inCounts = countsOf(true, rank);
    int[] outCounts = countsOf(false, rank);
    int[] inStarts = starts(inCounts, !collective.reduces(), random);
    int[] outStarts =
        inPlace && collective == Collective.ALL_TO_ALL ? inStarts : starts(outCounts, true, random);
    Data input = blank(memory, end(inCounts, inStarts));
    Data output = blank(memory, end(outCounts, outStarts));
    if (collective == Collective.BROADCAST) {
      input = rank == root ? input : output;
      output = input;
    } else if (inPlace && inCounts.length > 0 && outCounts.length > 0) {
      if (hasSlices(true, rank) == hasSlices(false, rank)) {
        output = input;
      } else if (hasSlices(true, rank)) {
        output = input.range(inStarts[rank], inCounts[rank]);
      } else {
        input = output.range(outStarts[rank], outCounts[rank]);
      }
    }
    for (int slice = 0; slice < inCounts.length; slice++) {
      store(input, inStarts[slice], given(rank, slice, inCounts[slice]));
    }
    Data expected = blank(Arena.ofAuto(), (int) output.count());
    expected.segment().copyFrom(output.segment());
    for (int slice = 0; slice < outCounts.length; slice++) {
      store(expected, outStarts[slice], result(rank, slice, outCounts[slice]));
    }

    Data in = uneven && hasSlices(true, rank) ? input.sliced(inCounts, inStarts) : input;
    Data out = uneven && hasSlices(false, rank) ? output.sliced(outCounts, outStarts) : output;
    if (random.nextBoolean()) {
      group.run(collective, in, out, operator(), root);
    } else {
      group.async().start(collective, in, out, operator(), root).get();
    }

    assertThat(output.segment().mismatch(expected.segment()))
        .as("the first wrong byte at rank %s of %s", rank, this)
        .isEqualTo(-1);
  }

  @Override
  public String toString() {
    return "seed %s: %s %s of %s, root %s, in place %s, uneven %s, counts %s"
        .formatted(
            seed, collective, arithmetic, type, root, inPlace, uneven, Arrays.deepToString(counts));
  }

  private double[] result(int rank, int slice, int count) {
    return switch (collective) {
      case BARRIER -> new double[0];
      case BROADCAST -> given(root, 0, count);
      case GATHER, ALLGATHER -> given(slice, 0, count);
      case SCATTER -> given(root, rank, count);
      case ALL_TO_ALL -> given(slice, rank, count);
      case ALLREDUCE, REDUCE -> reduced(size, 0, count);
      case REDUCE_SCATTER -> reduced(size, rank, count);
      case SCAN -> reduced(rank + 1, 0, count);
      case EXCLUSIVE_SCAN -> rank == 0 ? new double[0] : reduced(rank, 0, count);
    };
  }

  private double[] reduced(int ranks, int slice, int count) {
    double[] total = given(0, slice, count);
    for (int rank = 1; rank < ranks; rank++) {
      double[] next = given(rank, slice, count);
      for (int i = 0; i < count; i += arithmetic.width) {
        arithmetic.combine(total, next, i);
      }
    }
    return arithmetic == Arithmetic.AVERAGE
        ? Arrays.stream(total).map(sum -> sum / ranks).toArray()
        : total;
  }

  private double[] given(int from, int part, int count) {
    return new SplittableRandom(seed << 16 | from << 8 | part)
        .ints(count, 0, 13)
        .asDoubleStream()
        .toArray();
  }

  private Operator operator() {
    Operator.Function function =
        (left, right) -> {
          double[] lefts = load(left);
          double[] rights = load(right);
          for (int i = 0; i < lefts.length; i += arithmetic.width) {
            arithmetic.combine(lefts, rights, i);
          }
          store(left, 0, lefts);
        };
    return switch (arithmetic) {
      case COMMUTATIVE -> Operator.commutative(3, function);
      case ORDERED -> Operator.ordered(3, function);
      default -> Reduction.valueOf(arithmetic.name());
    };
  }

  private boolean hasSlices(boolean input, int rank) {
    return slices(input, 2, rank) == 2;
  }

  private int slices(boolean input, int members, int rank) {
    return input
        ? collective.inputSlices(members, rank == root)
        : collective.outputSlices(members, rank == root);
  }

  private int[] countsOf(boolean input, int rank) {
    return IntStream.range(0, slices(input, size, rank))
        .map(i ->
            !hasSlices(input, rank)
                ? counts[0][rank]
                : input
                    ? counts[rank][i]
                    : collective == Collective.ALL_TO_ALL ? counts[i][rank] : counts[0][i])
        .toArray();
  }

  /** Uneven slices lie in any order, with gaps. */
  private int[] starts(int[] lengths, boolean mayScatter, Random random) {
    boolean scattered = uneven && mayScatter && lengths.length > 1 && random.nextBoolean();
    List<Integer> order = IntStream.range(0, lengths.length).boxed().collect(Collectors.toList());
    if (scattered) {
      Collections.shuffle(order, random);
    }
    int[] starts = new int[lengths.length];
    int next = 0;
    for (int slice : order) {
      starts[slice] = next + (scattered ? random.nextInt(3) : 0);
      next = starts[slice] + lengths[slice];
    }
    return starts;
  }

  private static int end(int[] lengths, int[] starts) {
    return IntStream.range(0, lengths.length).map(i -> starts[i] + lengths[i]).max().orElse(0);
  }

  private int count(Random random, int scale) {
    int bytes = THRESHOLDS[random.nextInt(THRESHOLDS.length)] * scale;
    int operands = bytes / type.bytes() / arithmetic.width + random.nextInt(-1, 2);
    return Math.max(0, operands) * arithmetic.width;
  }

  private Data blank(SegmentAllocator memory, int count) {
    MemorySegment segment = memory.allocate((long) count * type.bytes(), Long.BYTES);
    double[] values = new double[count];
    Arrays.fill(values, UNTOUCHED);
    Data data = Data.of(segment, type);
    store(data, 0, values);
    return data;
  }

  private MemorySegment arrayOf(int count) {
    return switch (type) {
      case INT8, UINT8 -> MemorySegment.ofArray(new byte[count]);
      case INT16, UINT16, FLOAT16, BFLOAT16 -> MemorySegment.ofArray(new short[count]);
      case INT32, UINT32 -> MemorySegment.ofArray(new int[count]);
      case INT64, UINT64 -> MemorySegment.ofArray(new long[count]);
      case FLOAT -> MemorySegment.ofArray(new float[count]);
      case DOUBLE -> MemorySegment.ofArray(new double[count]);
    };
  }

  private void store(Data target, int start, double[] values) {
    store(target.segment(), start, values);
  }

  private void store(MemorySegment target, long start, double[] values) {
    for (int i = 0; i < values.length; i++) {
      double value = values[i];
      long at = start + i;
      switch (type) {
        case INT8, UINT8 -> target.setAtIndex(JAVA_BYTE, at, (byte) value);
        case INT16, UINT16 -> target.setAtIndex(JAVA_SHORT, at, (short) value);
        case INT32, UINT32 -> target.setAtIndex(JAVA_INT, at, (int) value);
        case INT64, UINT64 -> target.setAtIndex(JAVA_LONG, at, (long) value);
        case FLOAT16 -> target.setAtIndex(JAVA_SHORT, at, Float.floatToFloat16((float) value));
        case BFLOAT16 -> target.setAtIndex(JAVA_SHORT, at, BFloat16.fromFloat((float) value));
        case FLOAT -> target.setAtIndex(JAVA_FLOAT, at, (float) value);
        case DOUBLE -> target.setAtIndex(JAVA_DOUBLE, at, value);
      }
    }
  }

  private double[] load(MemorySegment source) {
    double[] values = new double[(int) source.byteSize() / type.bytes()];
    Arrays.setAll(
        values,
        i ->
            switch (type) {
              case INT8, UINT8 -> source.getAtIndex(JAVA_BYTE, i);
              case INT16, UINT16 -> source.getAtIndex(JAVA_SHORT, i);
              case INT32, UINT32 -> source.getAtIndex(JAVA_INT, i);
              case INT64, UINT64 -> (double) source.getAtIndex(JAVA_LONG, i);
              case FLOAT16 -> Float.float16ToFloat(source.getAtIndex(JAVA_SHORT, i));
              case BFLOAT16 -> BFloat16.toFloat(source.getAtIndex(JAVA_SHORT, i));
              case FLOAT -> source.getAtIndex(JAVA_FLOAT, i);
              case DOUBLE -> source.getAtIndex(JAVA_DOUBLE, i);
            });
    return values;
  }

  private static <T> T pick(Random random, T[] choices) {
    return choices[random.nextInt(choices.length)];
  }
}
