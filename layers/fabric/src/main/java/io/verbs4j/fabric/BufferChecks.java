package io.verbs4j.fabric;

import java.lang.foreign.MemorySegment;

/** The checks of one buffer that can be made at the call. */
final class BufferChecks {
  private static final Thread OTHER_THREAD = Thread.ofPlatform().unstarted(() -> {});

  // A heap segment's class tells its array's type. heapBase would too, but it allocates, and hides
  // the array of a read-only segment.
  private static final Class<?> SHORTS = MemorySegment.ofArray(new short[0]).getClass();
  private static final Class<?> CHARS = MemorySegment.ofArray(new char[0]).getClass();
  private static final Class<?> INTS = MemorySegment.ofArray(new int[0]).getClass();
  private static final Class<?> LONGS = MemorySegment.ofArray(new long[0]).getClass();
  private static final Class<?> FLOATS = MemorySegment.ofArray(new float[0]).getClass();
  private static final Class<?> DOUBLES = MemorySegment.ofArray(new double[0]).getClass();
  private static final Class<?> BYTES = MemorySegment.ofArray(new byte[0]).getClass();

  private BufferChecks() {}

  /** Whether only one thread may access the buffer. */
  static boolean isConfined(MemorySegment buffer) {
    return !buffer.isAccessibleBy(OTHER_THREAD);
  }

  /** Throws for a confined buffer, which the background thread could not use. */
  static void checkShared(MemorySegment buffer) {
    if (isConfined(buffer)) {
      throw new IllegalArgumentException(
          "an operation that goes on in the background cannot use a confined segment");
    }
  }

  static void checkUsable(String name, MemorySegment buffer, boolean written) {
    if (!buffer.scope().isAlive()) {
      throw new IllegalStateException("the " + name + "'s arena is closed");
    }
    if (!buffer.isAccessibleBy(Thread.currentThread())) {
      throw new WrongThreadException("the " + name + " is confined to another thread");
    }
    if (written && buffer.isReadOnly()) {
      throw new IllegalArgumentException("the " + name + " is read-only");
    }
  }

  static void checkWhole(long bytes, DataType type) {
    if ((bytes & (type.bytes() - 1)) != 0) {
      throw new IllegalArgumentException(
          "%s bytes are not a whole number of %s elements".formatted(bytes, type));
    }
  }

  static void checkUnsliced(String name, Data buffer) {
    if (buffer.slices != null) {
      throw new IllegalArgumentException(
          "the "
              + name
              + " is sliced, but does not have a slice for each member in this operation");
    }
  }

  /** Whether two buffers share a byte. It allocates only if their addresses suggest so. */
  static boolean overlap(MemorySegment first, MemorySegment second) {
    long distance = second.address() - first.address();
    return distance < first.byteSize()
        && -distance < second.byteSize()
        && first.byteSize() > 0
        && second.byteSize() > 0
        && first.asOverlappingSlice(second).isPresent();
  }

  /**
   * Throws unless the buffer's array suits the type. Native memory and byte arrays suit any type.
   * Any array can be moved as bytes, but not reduced as bytes.
   */
  static void checkType(String name, MemorySegment buffer, DataType type, boolean reduced) {
    Class<?> kind = buffer.getClass();
    if (buffer.isNative() || kind == BYTES) {
      return;
    }
    boolean fits =
        switch (type) {
          case INT8, UINT8 -> !reduced;
          case INT16, UINT16, FLOAT16, BFLOAT16 -> kind == SHORTS || kind == CHARS;
          case INT32, UINT32 -> kind == INTS;
          case INT64, UINT64 -> kind == LONGS;
          case FLOAT -> kind == FLOATS;
          case DOUBLE -> kind == DOUBLES;
        };
    if (!fits) {
      String array =
          buffer
              .heapBase()
              .map(base -> base.getClass().getSimpleName())
              .orElse("a read-only array");
      throw new IllegalArgumentException(
          "the elements of the %s (%s) are not %s".formatted(name, array, type));
    }
  }
}
