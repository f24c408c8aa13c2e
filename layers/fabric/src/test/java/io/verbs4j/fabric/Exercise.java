package io.verbs4j.fabric;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A collective on longs, with what each rank puts in and, by the definition alone, must get. */
public record Exercise(Collective collective, int size, int count, int root, boolean inPlace) {
  /** One rank's buffers. */
  public record Buffers(MemorySegment input, MemorySegment output) {}

  public Buffers buffers(int rank) {
    return buffers(rank, bytes -> MemorySegment.ofArray(new long[(int) (bytes / 8)]));
  }

  private Buffers buffers(int rank, LongFunction<MemorySegment> memory) {
    long inputs = (long) collective.inputSlices(size, rank == root) * count;
    long outputs = expected(rank).length;
    MemorySegment input = memory.apply(8 * inputs);
    MemorySegment output = memory.apply(8 * outputs).fill((byte) 0);
    if (inPlace && inputs > 0 && outputs > 0) {
      long own = inputs == outputs ? 0 : 8L * rank * count;
      if (inputs >= outputs) {
        output = input.asSlice(own, 8 * outputs);
      } else {
        input = output.asSlice(own, 8 * inputs);
      }
    }
    for (int i = 0; i < inputs; i++) {
      input.setAtIndex(JAVA_LONG, i, value(rank, i));
    }
    return new Buffers(input, output);
  }

  public void check(int rank, Buffers buffers) {
    long wrong = buffers.output.mismatch(MemorySegment.ofArray(expected(rank)));
    assertThat(wrong).as("the first wrong byte at rank %s of %s", rank, this).isEqualTo(-1);
  }

  void run(Group group) throws Exception {
    run(group, buffers(group.rank()));
  }

  /** Runs it on slices of some memory. */
  void run(Group group, MemorySegment memory) throws Exception {
    SegmentAllocator slices = SegmentAllocator.slicingAllocator(memory);
    run(group, buffers(group.rank(), bytes -> slices.allocate(bytes, 8)));
  }

  private void run(Group group, Buffers own) throws Exception {
    group.run(collective, own.input, own.output, DataType.INT64, Reduction.SUM, root);
    check(group.rank(), own);
  }

  private long[] expected(int rank) {
    int mine = rank * count;
    IntStream one = IntStream.range(0, count);
    IntStream all = IntStream.range(0, size * count);
    LongStream values =
        switch (collective) {
          case BARRIER -> LongStream.empty();
          case BROADCAST -> rank == root ? LongStream.empty() : one.mapToLong(i -> value(root, i));
          case ALLREDUCE -> one.mapToLong(i -> sum(size, i));
          case REDUCE -> rank == root ? one.mapToLong(i -> sum(size, i)) : LongStream.empty();
          case REDUCE_SCATTER -> one.mapToLong(i -> sum(size, mine + i));
          case SCAN -> one.mapToLong(i -> sum(rank + 1, i));
          case EXCLUSIVE_SCAN -> one.mapToLong(i -> sum(rank == 0 && inPlace ? 1 : rank, i));
          case SCATTER -> one.mapToLong(i -> value(root, mine + i));
          case ALLGATHER -> all.mapToLong(i -> value(i / count, i % count));
          case GATHER ->
              rank == root ? all.mapToLong(i -> value(i / count, i % count)) : LongStream.empty();
          case ALL_TO_ALL -> all.mapToLong(i -> value(i / count, mine + i % count));
        };
    return values.toArray();
  }

  private long sum(int ranks, int index) {
    long sum = 0;
    for (int rank = 0; rank < ranks; rank++) {
      sum += value(rank, index);
    }
    return sum;
  }

  private static long value(int rank, int index) {
    long mixed = ((rank + 1L) << 32 | index) * 0x9E3779B97F4A7C15L;
    return mixed ^ mixed >>> 29;
  }
}
