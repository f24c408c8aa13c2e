package io.verbs4j.ibverbs;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The completion queues that are not armed, which the pump visits until no thread polls them. They
 * are linked to each other, so that adding one works on a full heap. Thread-safe.
 */
final class UnarmedQueues {
  private static final long PERIOD_NANOS = 10_000_000;

  private @Nullable NativeCompletionQueue first;
  private @Nullable NativeCompletionQueue last;
  private int size;
  private long due;

  /**
   * Adds a queue unless it is listed, and tells whether the list was empty, so that the pump must
   * be woken.
   */
  synchronized boolean add(NativeCompletionQueue queue) {
    if (queue.nextInSweep != null || queue.equals(last)) {
      return false;
    }
    if (last == null) {
      first = queue;
      due = System.nanoTime() + PERIOD_NANOS;
    } else {
      last.nextInSweep = queue;
    }
    last = queue;
    return ++size == 1;
  }

  /**
   * Visits the queues if that is due, on the pump's thread. Returns the nanoseconds until the next
   * visit, or -1 for never.
   */
  long run() {
    for (int left = startRound(); left > 0; left--) {
      // Remove the queue first, since its arm may fire at once and make another thread add it.
      NativeCompletionQueue queue = remove();
      boolean seenTo = false;
      try {
        seenTo = queue.takeOverIfIdle();
      } finally {
        if (!seenTo) {
          add(queue);
        }
      }
    }
    synchronized (this) {
      return size == 0 ? -1 : Math.max(0, due - System.nanoTime());
    }
  }

  /** How many queues are to be visited now. */
  private synchronized int startRound() {
    long now = System.nanoTime();
    if (now - due < 0) {
      return 0;
    }
    due = now + PERIOD_NANOS;
    return size;
  }

  private synchronized NativeCompletionQueue remove() {
    NativeCompletionQueue queue = Objects.requireNonNull(first);
    first = queue.nextInSweep;
    queue.nextInSweep = null;
    if (--size == 0) {
      last = null;
    }
    return queue;
  }
}
