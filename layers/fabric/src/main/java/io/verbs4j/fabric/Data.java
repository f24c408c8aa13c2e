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

  /** An array of {@link DataType#INT8}. */
  public static Data of(byte[] array) {
    return new Data(MemorySegment.ofArray(array), DataType.INT8, null);
  }

  /** An array of {@link DataType#INT32}. */
  public static Data of(int[] array) {
    return new Data(MemorySegment.ofArray(array), DataType.INT32, null);
  }

  /** An array of {@link DataType#INT64}. */
  public static Data of(long[] array) {
    return new Data(MemorySegment.ofArray(array), DataType.INT64, null);
  }

  /** An array of {@link DataType#FLOAT}. */
  public static Data of(float[] array) {
    return new Data(MemorySegment.ofArray(array), DataType.FLOAT, null);
  }

  /** An array of {@link DataType#DOUBLE}. */
  public static Data of(double[] array) {
    return new Data(MemorySegment.ofArray(array), DataType.DOUBLE, null);
  }

  /** An array of any 16-bit type, such as {@link DataType#BFLOAT16}. */
  public static Data of(short[] array, DataType type) {
    return of(MemorySegment.ofArray(array), type);
  }

  /**
   * Any memory, on the heap or off it.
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
   * So many of its elements from an index on, with no slices.
   *
   * @throws IndexOutOfBoundsException if it does not have them
   */
  public Data range(long from, long count) {
    Objects.checkFromIndexSize(from, count, count());
    return new Data(segment.asSlice(from * type.bytes(), count * type.bytes()), type, null);
  }

  /**
   * The same memory, with a slice of so many elements for each member, end to end. A count may be
   * 0, and memory may be left over. The counts are copied.
   */
  public Data sliced(int... counts) {
    return sliced(new Slices(counts, null));
  }

  /** The same, with the index at which each slice starts. */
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

  /** Its memory. */
  public MemorySegment segment() {
    return segment;
  }

  /** The type of its elements. */
  public DataType type() {
    return type;
  }

  /** The number of its elements. */
  public long count() {
    return segment.byteSize() >> Integer.numberOfTrailingZeros(type.bytes());
  }

  @Override
  public String toString() {
    return count() + " " + type + (slices == null ? "" : " in " + slices.size() + " slices");
  }
}
