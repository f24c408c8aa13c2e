package io.verbs4j.ibverbs;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The completion queues that are not armed, which the pump visits until nobody polls them. They are
 * linked to each other, so that adding one works on a full heap. Thread-safe.
 */
final class Sweep {
  private static final long PERIOD_NANOS = 10_000_000;

  private @Nullable NativeCompletionQueue first;
  private @Nullable NativeCompletionQueue last;
  private int size;
  private long due;

  /** Adds a queue unless it is there, and tells whether the pump had none to wake up for. */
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

  /** On the pump's thread. Returns the nanoseconds until it is due again, or -1 for never. */
  long run() {
    for (int left = startRound(); left > 0; left--) {
      // It leaves first, since its arm may fire at once and have another thread add it.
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
