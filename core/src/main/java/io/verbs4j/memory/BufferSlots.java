package io.verbs4j.memory;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Which buffers of a pool are taken, and under which handles. Thread-safe.
 *
 * <p>A handle has the buffer's slot in its low 24 bits, and above them the number of the take. That
 * number tells a stale handle from the slot's current one, and gives a buffer's age without a
 * clock. It starts at random, so that one pool's handles do not fit another's.
 */
public final class BufferSlots {
  private static final int SLOT_BITS = 24;

  /** The most slots that a handle can name. */
  public static final int MOST = 1 << SLOT_BITS;

  private static final long LAST_TAKE = Long.MAX_VALUE >>> SLOT_BITS;
  private static final long FREE = -1;
  private static final int HANDLES_NAMED = 3;

  private final Object pool;
  private final long[] handles;
  // A stack, so that the buffer that is taken next is the one most likely to be in the cache.
  private final int[] free;
  private int freeCount;
  private long take = ThreadLocalRandom.current().nextLong(LAST_TAKE);
  private @Nullable Throwable @Nullable [] takenAt;

  /** All slots start free. The pool is used only to name it in messages. */
  public BufferSlots(Object pool, int count) {
    this.pool = pool;
    handles = new long[count];
    Arrays.fill(handles, FREE);
    free = new int[count];
    while (freeCount < count) {
      free[freeCount] = count - 1 - freeCount;
      freeCount++;
    }
  }

  /** The handle of a slot that was free, or -1 if none is. */
  public synchronized long take() {
    if (freeCount == 0) {
      return FREE;
    }
    int slot = free[freeCount - 1];
    if (takenAt != null) {
      takenAt[slot] = new Throwable("the oldest buffer was taken here");
    }
    freeCount--;
    take = take % LAST_TAKE + 1;
    handles[slot] = take << SLOT_BITS | slot;
    return handles[slot];
  }

  /** Frees a handle's slot, or throws as {@link #slotOf} does. */
  public synchronized void release(long handle) {
    int slot = slotOf(handle);
    handles[slot] = FREE;
    free[freeCount++] = slot;
  }

  /**
   * The slot of a taken buffer. This needs no lock: whoever has a valid handle got it after its
   * take, and nobody else may release it.
   */
  public int slotOf(long handle) {
    int slot = slotBits(handle);
    if (handle < 0 || slot >= handles.length || handles[slot] != handle) {
      throw new IllegalStateException(
          "buffer %s has been released already, or is not from %s".formatted(handle, pool));
    }
    return slot;
  }

  /** How many slots are taken. */
  public synchronized int taken() {
    return handles.length - freeCount;
  }

  /** Starts to record the stack of each take. */
  public synchronized void trace() {
    if (takenAt == null) {
      takenAt = new Throwable[handles.length];
    }
  }

  /** How many buffers are taken, and which of them have been for longest. */
  public synchronized String describeTaken() {
    List<String> oldest =
        oldest().stream().map(handle -> handle + " (" + age(handle) + " takes ago)").toList();
    return "%s of %s are taken, and the oldest are %s%s"
        .formatted(
            taken(),
            handles.length,
            String.join(", ", oldest),
            takenAt == null ? "; traceTakes() would show where" : "");
  }

  /** The stack of the oldest take that has not been released, if it was recorded. */
  public synchronized @Nullable Throwable whereOldestWasTaken() {
    return takenAt == null || taken() == 0 ? null : takenAt[slotBits(oldest().getFirst())];
  }

  private List<Long> oldest() {
    return Arrays.stream(handles)
        .filter(handle -> handle != FREE)
        .boxed()
        .sorted(Comparator.comparingLong(this::age).reversed())
        .limit(HANDLES_NAMED)
        .toList();
  }

  private long age(long handle) {
    return Math.floorMod(take - (handle >>> SLOT_BITS), LAST_TAKE);
  }

  private static int slotBits(long handle) {
    return (int) handle & (MOST - 1);
  }
}
