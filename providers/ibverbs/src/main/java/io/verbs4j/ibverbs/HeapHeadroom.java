package io.verbs4j.ibverbs;

/**
 * Puts off work while the heap is full. An event that has been taken from the kernel cannot be put
 * back, so one that failed in the middle of its handling would be lost.
 */
final class HeapHeadroom {
  private static final int ROOM_BYTES = 32 << 10;

  @SuppressWarnings("unused") // Storing it keeps the compiler from removing the allocation.
  private static volatile Object trial = new Object();

  private HeapHeadroom() {}

  /** Throws {@link OutOfMemoryError} unless there is room for handling an event. */
  static void checkRoom() {
    trial = new byte[ROOM_BYTES];
    trial = HeapHeadroom.class;
  }
}
