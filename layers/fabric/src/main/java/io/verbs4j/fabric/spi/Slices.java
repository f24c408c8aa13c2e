package io.verbs4j.fabric.spi;

import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Where in a buffer each member's slice lies, in elements. Immutable. */
public final class Slices {
  private final int[] counts;
  private final long[] starts;
  private final long end;
  private final boolean packed;

  /**
   * Copies the counts and starts. With null for the starts, the slices lie end to end from the
   * buffer's start.
   */
  public Slices(int[] counts, int @Nullable [] starts) {
    if (starts != null && starts.length != counts.length) {
      throw new IllegalArgumentException(
          "there are %s counts, but %s starts".formatted(counts.length, starts.length));
    }
    this.counts = counts.clone();
    this.starts = new long[counts.length];
    long next = 0;
    long last = 0;
    boolean endToEnd = true;
    for (int rank = 0; rank < this.counts.length; rank++) {
      int count = this.counts[rank];
      long start = starts == null ? next : starts[rank];
      if (count < 0 || start < 0) {
        throw new IllegalArgumentException(
            "slice %s cannot have %s elements from %s".formatted(rank, count, start));
      }
      this.starts[rank] = start;
      endToEnd &= start == next;
      next = start + count;
      last = count == 0 ? last : Math.max(last, next);
    }
    end = last;
    packed = endToEnd;
  }

  /** The number of slices. */
  public int size() {
    return counts.length;
  }

  /** The elements in a member's slice. */
  public int count(int rank) {
    return counts[rank];
  }

  /** The index of the first element of a member's slice. */
  public long start(int rank) {
    return starts[rank];
  }

  /** How many elements a buffer needs to hold the slices. */
  public long end() {
    return end;
  }

  /** Whether the slices lie end to end from the buffer's start. */
  public boolean isPacked() {
    return packed;
  }

  /** Whether no two slices overlap. */
  public boolean areApart() {
    if (packed) {
      return true;
    }
    int[] inOrder =
        IntStream.range(0, size())
            .filter(rank -> counts[rank] > 0)
            .boxed()
            .sorted(Comparator.comparingLong(this::start))
            .mapToInt(Integer::intValue)
            .toArray();
    return IntStream.range(1, inOrder.length)
        .allMatch(i -> starts[inOrder[i - 1]] + counts[inOrder[i - 1]] <= starts[inOrder[i]]);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Slices that
        && Arrays.equals(counts, that.counts)
        && Arrays.equals(starts, that.starts);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(counts);
  }
}
