package io.verbs4j.link.work;

import org.jspecify.annotations.Nullable;

/**
 * Wards that are due at times of their own. It allocates nothing, so a full heap loses none. Times
 * are rounded so that many fall due together, and one sweep finds them all.
 */
final class Agenda {
  /** A ward's place in an agenda. */
  static final class Entry {
    final Ward ward;
    private Entry before = this;
    private Entry after = this;
    private long at;

    Entry(Ward ward) {
      this.ward = ward;
    }
  }

  private static final long NOTHING_DUE_NANOS = Times.LONGEST_NANOS;

  private final Entry waiting = head();
  private final Entry due = head();
  private long earliest = System.nanoTime() + NOTHING_DUE_NANOS;

  long earliest() {
    return earliest;
  }

  /** Has an entry fall due in so long and up to a quarter more, unless it does sooner. */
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

  /** Sets aside those whose time has come, for {@link #takeDue}. */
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

  @Nullable Ward takeDue() {
    Entry entry = due.after;
    if (entry == due) {
      return null;
    }
    remove(entry);
    return entry.ward;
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
