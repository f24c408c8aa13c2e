package io.verbs4j.queues;

import io.verbs4j.CompletionHandler;
import io.verbs4j.QueuePair;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * The completions of one poll. The batch is filled under the queue lock, and then belongs to the
 * polling thread, which passes the entries to a handler with no lock held. While the batch is
 * <em>open</em>, drivers write completions straight into it.
 */
final class CompletionBatch extends CompletionView {
  /** The most entries in a batch: a header has 8 bits to name its queue pair. */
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

  /** The id of the thread that is passing this batch to a handler. */
  private long holder;

  private int count;
  private int lastOwner;

  // How many entries drivers may add; 0 unless the batch is open.
  private int room;

  // The holder passes the entries after the current one, up to this index.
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

  /** Empties the batch, and lets drivers add up to this many entries. */
  void open(int most) {
    count = 0;
    lastOwner = -1;
    room = most;
  }

  /** How many more entries drivers may add. */
  int room() {
    return room - count;
  }

  /** The header bits that name this queue pair as the owner of the next entries. */
  long bitsFor(QueuePair owner) {
    int last = lastOwner;
    if (last < 0 || owners[last] != owner) {
      // An owner is stored at the index of its first entry.
      last = count;
      lastOwner = last;
      // Storing a reference costs a collector barrier, and the same owner is usually there already.
      if (owners[last] != owner) {
        owners[last] = owner;
      }
    }
    return (long) last << Entries.OWNER_SHIFT;
  }

  /**
   * Adds an entry, for which there must be room. The extra word counts if the header is detailed.
   */
  void add(QueuePair owner, long id, long header, long extra) {
    int index = count;
    entries.set(index, id, header | bitsFor(owner));
    if (Entries.hasFlag(header, Entries.DETAILED)) {
      entries.setDetail(index, Entries.EXTRA, extra);
      entries.setDetail(index, Entries.ORIGIN, 0);
    }
    count = index + 1;
  }

  /** Writes an entry beyond the count, for {@link #grow} to include. */
  void set(int index, long id, long header) {
    entries.set(index, id, header);
  }

  /** Adds to the count the entries that the caller has written after the others. */
  void grow(int added) {
    count += added;
  }

  /** Stops drivers from adding entries. Returns the number of entries if the batch was open. */
  int seal() {
    int taken = room == 0 ? 0 : count;
    room = 0;
    return taken;
  }

  /**
   * Makes the calling thread the holder of all entries, and returns this batch; null if it is
   * empty.
   */
  @Nullable CompletionBatch claim() {
    if (count == 0) {
      return null;
    }
    holder = Thread.currentThread().threadId();
    current = -1;
    stop = count;
    return this;
  }

  /** Keeps the entries that have not been passed, for a later poll. */
  void suspend() {
    holder = SUSPENDED;
  }

  /** Makes the calling thread the holder of up to this many of the suspended entries. */
  void resume(int limit) {
    holder = Thread.currentThread().threadId();
    stop = current + 1 + Math.min(limit, count - current - 1);
  }

  int toPass() {
    return stop - current - 1;
  }

  /** Passes the holder's entries to the handler. An entry whose handler throws counts as passed. */
  void deliver(CompletionHandler handler) {
    Entries all = entries;
    for (int index = current + 1, end = stop; index < end; index++) {
      current = index;
      header = all.header(index);
      id = all.id(index);
      handler.onCompletion(this);
    }
  }

  /** After {@link #deliver}: frees the batch for the next poll, unless entries are left. */
  boolean freeIfExhausted() {
    if (current + 1 < count) {
      return false;
    }
    HOLDER.setRelease(this, FREE);
    return true;
  }

  /**
   * Before {@link #deliver}: whether the queue may have further entries, because this batch is full
   * or is the rest of an earlier poll.
   */
  boolean mayHaveMore() {
    return current >= 0 || stop == owners.length;
  }
}
