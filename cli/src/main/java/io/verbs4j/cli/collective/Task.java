package io.verbs4j.cli.collective;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Reduction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * What all ranks run, and the sizes of their slices.
 *
 * @param count the elements of a slice. Uneven slices have none, this many or twice as many
 */
record Task(Workload workload, DataType type, Reduction reduction, long count, int ranks) {
  static final int ROOT = 0;

  /** The elements in each slice of a rank's input or output. */
  long[] counts(boolean input, int rank) {
    boolean sliced = isSliced(input, rank);
    return IntStream.range(0, workload.slices(input, ranks, rank == ROOT))
        .mapToLong(slice ->
            !sliced ? count(rank, rank) : input ? count(rank, slice) : received(slice, rank))
        .toArray();
  }

  /** Whether a rank's input or output has a slice for each rank. */
  boolean isSliced(boolean input, int rank) {
    return workload.slices(input, 2, rank == ROOT) == 2;
  }

  long largestBuffer() {
    return type.bytes()
        * IntStream.range(0, Math.min(ranks, 3))
            .mapToLong(rank -> Math.max(total(true, rank), total(false, rank)))
            .max()
            .orElseThrow();
  }

  long total(boolean input, int rank) {
    return LongStream.of(counts(input, rank)).sum();
  }

  private long received(int from, int rank) {
    return count(from, workload.collective == Collective.ALL_TO_ALL ? rank : from);
  }

  private long count(long from, int slice) {
    long turn = workload == Workload.ALLTOALLV ? from * (from + 1) + slice : slice + 1;
    return workload.isUneven() ? count * (turn % 3) : count;
  }
}
