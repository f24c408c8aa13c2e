package io.verbs4j.queues;

import io.verbs4j.CompletionHandler;
import io.verbs4j.QueuePair;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * The entries of one poll. It is filled under the queue lock, and then belongs to its poller, who
 * passes them to a handler under none. While it is <em>open</em>, drivers complete straight into
 * it.
 */
final class CompletionBatch extends CompletionView {
  /** The most entries in one, which is as many owners as a header can name. */
  static final int LARGEST = 256;

  private static final long FREE = 0;
  private static final long SUSPENDED = -1;
  private static final VarHandle HOLDER;

  static {
    try {
      HOLDER = MethodHandles.lookup().findVarHandle(CompletionBatch.class, "holder", long.class);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("CompletionBatch", e);
    }
  }

  /** The batch that was suspended before this one. */
  @Nullable CompletionBatch nextSuspended;

  /** The id of the thread that is passing it to a handler. */
  private long holder;

  private int count;
  private int lastOwner;

  // How many entries it may take from drivers; 0 unless it is open.
  private int room;

  // Its holder is to pass the entries from the one after the current up to this.
  private int stop;

  CompletionBatch(int capacity, Fields fields) {
    super(capacity, fields);
  }

  int capacity() {
    return owners.length;
  }

  int count() {
    return count;
  }

  boolean isFree() {
    return (long) HOLDER.getAcquire(this) == FREE;
  }

  boolean isHeldByCaller() {
    return holder == Thread.currentThread().threadId();
  }

  /** Empties it, and lets drivers add up to this many entries. */
  void open(int most) {
    count = 0;
    lastOwner = -1;
    room = most;
  }

  /** How many more entries drivers may add. */
  int room() {
    return room - count;
  }

  /** What the headers of the next entries must hold, if they are this queue pair's. */
  long bitsFor(QueuePair owner) {
    int last = lastOwner;
    if (last < 0 || owners[last] != owner) {
      // It goes at the index of its first entry.
      last = count;
      lastOwner = last;
      // Storing a reference costs a collector barrier, and it is usually there already.
      if (owners[last] != owner) {
        owners[last] = owner;
      }
    }
    return (long) last << Entries.OWNER_SHIFT;
  }

  /** Counts entries that have been written behind the others. */
  void grow(int added) {
    count += added;
  }

  /** Takes no more from drivers, and tells how many it has if it was open. */
  int seal() {
    int taken = room == 0 ? 0 : count;
    room = 0;
    return taken;
  }

  /** Gives all its entries to the caller, and returns it; or null if it has none. */
  @Nullable CompletionBatch claim() {
    if (count == 0) {
      return null;
    }
    holder = Thread.currentThread().threadId();
    current = -1;
    stop = count;
    return this;
  }

  /** Sets aside the entries that have not been passed. */
  void suspend() {
    holder = SUSPENDED;
  }

  /** Gives up to this many of those to the caller. */
  void resume(int limit) {
    holder = Thread.currentThread().threadId();
    stop = current + 1 + Math.min(limit, count - current - 1);
  }

  int toPass() {
    return stop - current - 1;
  }

  /** Passes the holder's entries. One that throws counts as passed. */
  void deliver(CompletionHandler handler) {
    Entries all = entries;
    for (int index = current + 1, end = stop; index < end; index++) {
      current = index;
      header = all.header(index);
      id = all.id(index);
      handler.onCompletion(this);
    }
  }

  /** After {@link #deliver}: frees it, unless entries are left. */
  boolean freeIfExhausted() {
    if (current + 1 < count) {
      return false;
    }
    HOLDER.setRelease(this, FREE);
    return true;
  }

  /**
   * Before {@link #deliver}: whether the holder's entries are as many as it holds, or the rest of
   * an earlier poll's.
   */
  boolean mayHaveMore() {
    return current >= 0 || stop == owners.length;
  }
}
