package io.verbs4j.soft;

import io.verbs4j.support.Unpredictable;
import java.util.LinkedHashSet;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Gives out unpredictable 24-bit numbers, and finds their owners with one array load. A number is
 * drawn until it lands on a free slot, so there are no collisions to resolve.
 *
 * <p>Changes need the owner's lock. Look-ups need none.
 */
public final class NumberTable<T> {
  private static final int NUMBERS = 1 << 24;
  private static final int QUARANTINED = 1 << 16;

  private record Entry<T>(int number, T owner) {}

  private final LinkedHashSet<Integer> recentlyRemoved = new LinkedHashSet<>();
  private volatile AtomicReferenceArray<@Nullable Entry<T>> slots = new AtomicReferenceArray<>(16);
  private volatile long removals;
  private int size;

  /** An empty table. */
  public NumberTable() {}

  /** A free number. It stays free until {@link #put}. */
  int draw() {
    return draw(_ -> true);
  }

  /** A free number that also passes a test, which may claim it. */
  int draw(IntPredicate accepted) {
    while (true) {
      // Queue pairs 0 and 1 are for management, and the last number stands for multicast.
      int number = 2 + Unpredictable.nextInt(NUMBERS - 3);
      if (admits(number) && accepted.test(number)) {
        return number;
      }
    }
  }

  /** Whether {@link #put} can take this number. At least half of all numbers qualify. */
  public boolean admits(int number) {
    if (2 * size >= slots.length()) {
      grow();
    }
    return slots.get(number & (slots.length() - 1)) == null && !recentlyRemoved.contains(number);
  }

  /** Gives a free number to its owner. */
  public void put(int number, T owner) {
    slots.set(number & (slots.length() - 1), new Entry<>(number, owner));
    size++;
  }

  /** The owner of a number, if any. */
  public @Nullable T get(int number) {
    AtomicReferenceArray<@Nullable Entry<T>> current = slots;
    Entry<T> entry = current.getAcquire(number & (current.length() - 1));
    return entry != null && entry.number == number ? entry.owner : null;
  }

  /**
   * The number of removals. An owner that was found after reading this is still there until it
   * changes.
   */
  long removals() {
    return removals;
  }

  /** Frees a number, which is not given out again soon. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // under the owner's lock
  public void remove(int number) {
    if (get(number) != null) {
      slots.set(number & (slots.length() - 1), null);
      size--;
      removals = removals + 1;
      recentlyRemoved.add(number);
      if (recentlyRemoved.size() > QUARANTINED) {
        recentlyRemoved.removeFirst();
      }
    }
  }

  private void grow() {
    AtomicReferenceArray<@Nullable Entry<T>> larger =
        new AtomicReferenceArray<>(2 * slots.length());
    for (int slot = 0; slot < slots.length(); slot++) {
      Entry<T> entry = slots.get(slot);
      if (entry != null) {
        larger.set(entry.number & (larger.length() - 1), entry);
      }
    }
    slots = larger;
  }

  /** A key: a number above a random tag. */
  static int keyFor(int number) {
    return number << 8 | Unpredictable.nextInt(256);
  }
}
