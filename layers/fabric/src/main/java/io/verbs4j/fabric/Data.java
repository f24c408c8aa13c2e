package io.verbs4j.fabric;

import io.verbs4j.fabric.spi.Slices;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A buffer of an operation: memory, the type of its elements and, where it has a slice for each
 * member, their counts. It copies nothing, and the memory stays the caller's. Immutable.
 *
 * {@snippet :
 * Data row = Data.of(grid).range(y * width, width);
 * Data buckets = Data.of(keys).sliced(counts);
 * }
 */
public final class Data {
  /** For a buffer that this rank does not use, such as the output of a gather off its root. */
  public static final Data NONE = new Data(MemorySegment.NULL, DataType.INT8, null);

  final @Nullable Slices slices;
  private final MemorySegment segment;
  private final DataType type;

  private Data(MemorySegment segment, DataType type, @Nullable Slices slices) {
    this.segment = segment;
    this.type = type;
    this.slices = slices;
  }

  /** Wraps an array of {@link DataType#INT8}, without copying it. */
  public static Data of(byte[] array) {
    return new Data(MemorySegment.ofArray(array), DataType.INT8, null);
  }

  /** Wraps an array of {@link DataType#INT32}, without copying it. */
  public static Data of(int[] array) {
    return new Data(MemorySegment.ofArray(array), DataType.INT32, null);
  }

  /** Wraps an array of {@link DataType#INT64}, without copying it. */
  public static Data of(long[] array) {
    return new Data(MemorySegment.ofArray(array), DataType.INT64, null);
  }

  /** Wraps an array of {@link DataType#FLOAT}, without copying it. */
  public static Data of(float[] array) {
    return new Data(MemorySegment.ofArray(array), DataType.FLOAT, null);
  }

  /** Wraps an array of {@link DataType#DOUBLE}, without copying it. */
  public static Data of(double[] array) {
    return new Data(MemorySegment.ofArray(array), DataType.DOUBLE, null);
  }

  /**
   * Wraps an array of any 16-bit type, such as {@link DataType#BFLOAT16}, without copying it.
   *
   * @throws IllegalArgumentException if the type is wider than 16 bits
   */
  public static Data of(short[] array, DataType type) {
    return of(MemorySegment.ofArray(array), type);
  }

  /**
   * Wraps any memory, on the heap or off it, without copying it.
   *
   * @throws IllegalArgumentException if it is not a whole number of elements, or is an array of
   *     another type
   */
  public static Data of(MemorySegment segment, DataType type) {
    BufferChecks.checkWhole(segment.byteSize(), type);
    BufferChecks.checkType("buffer", segment, type, false);
    return new Data(segment, type, null);
  }

  /**
   * A view of {@code count} elements from the index {@code from} on, with no slices.
   *
   * @throws IndexOutOfBoundsException if the buffer does not have those elements
   */
  public Data range(long from, long count) {
    Objects.checkFromIndexSize(from, count, count());
    return new Data(segment.asSlice(from * type.bytes(), count * type.bytes()), type, null);
  }

  /**
   * A view of the same memory with a slice of {@code counts[i]} elements for member i, end to end.
   * A count may be 0, and memory may be left over. The counts are copied.
   *
   * @throws IllegalArgumentException if a number is negative, or the slices do not fit
   */
  public Data sliced(int... counts) {
    return sliced(new Slices(counts, null));
  }

  /**
   * As {@link #sliced(int...)}, but slice i starts at the index {@code starts[i]}.
   *
   * @throws IllegalArgumentException if a number is negative, or the slices do not fit, or the
   *     arrays differ in length
   */
  public Data sliced(int[] counts, int[] starts) {
    return sliced(new Slices(counts, Objects.requireNonNull(starts, "starts")));
  }

  private Data sliced(Slices parts) {
    if (parts.end() > count()) {
      throw new IllegalArgumentException(
          "the slices need %s elements, but the buffer has %s".formatted(parts.end(), count()));
    }
    return new Data(segment, type, parts);
  }

  /** The buffer's memory, not a copy. */
  public MemorySegment segment() {
    return segment;
  }

  /** The type of the elements. */
  public DataType type() {
    return type;
  }

  /** The number of elements. */
  public long count() {
    return segment.byteSize() >> Integer.numberOfTrailingZeros(type.bytes());
  }

  @Override
  public String toString() {
    return count() + " " + type + (slices == null ? "" : " in " + slices.size() + " slices");
  }
}
