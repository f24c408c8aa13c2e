package io.verbs4j.link.work;

import org.jspecify.annotations.Nullable;

/**
 * The timers of a background driver's workers. It allocates nothing, so a full heap loses none.
 * Deadlines are rounded so that many fall due together, and one sweep finds them all.
 */
final class TimerList {
  /** The timer of one worker. */
  static final class Entry {
    final WorkerRegistration registration;
    private Entry before = this;
    private Entry after = this;
    private long at;

    Entry(WorkerRegistration registration) {
      this.registration = registration;
    }
  }

  private static final long NOTHING_DUE_NANOS = Deadlines.LONGEST_NANOS;

  private final Entry waiting = head();
  private final Entry due = head();
  private long earliest = System.nanoTime() + NOTHING_DUE_NANOS;

  long earliest() {
    return earliest;
  }

  /**
   * Makes a timer fall due after this long, or up to a quarter later. A timer that is due sooner
   * stays as it is.
   */
  void add(Entry entry, long now, long nanos) {
    long grain = Math.max(1, Long.highestOneBit(nanos / 4));
    long at = (now + nanos + grain - 1) & -grain;
    if (entry.after == entry || at - entry.at < 0) {
      entry.at = at;
      move(entry, waiting);
      earliest = at - earliest < 0 ? at : earliest;
    }
  }

  void remove(Entry entry) {
    entry.before.after = entry.after;
    entry.after.before = entry.before;
    entry.before = entry;
    entry.after = entry;
  }

  /** Sets aside the timers that are due, for {@link #takeDue}. */
  void sweep(long now) {
    if (now - earliest < 0) {
      return;
    }
    earliest = now + NOTHING_DUE_NANOS;
    for (Entry entry = waiting.after, next; entry != waiting; entry = next) {
      next = entry.after;
      if (now - entry.at >= 0) {
        move(entry, due);
      } else if (entry.at - earliest < 0) {
        earliest = entry.at;
      }
    }
  }

  @Nullable WorkerRegistration takeDue() {
    Entry entry = due.after;
    if (entry == due) {
      return null;
    }
    remove(entry);
    return entry.registration;
  }

  private void move(Entry entry, Entry list) {
    remove(entry);
    entry.before = list.before;
    entry.after = list;
    list.before.after = entry;
    list.before = entry;
  }

  @SuppressWarnings("NullAway") // The head of a list is never taken.
  private static Entry head() {
    return new Entry(null);
  }
}
