package io.verbs4j.queues;

import io.verbs4j.CompletionStatus;
import io.verbs4j.spi.CompletionDetails;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The completions that no poller has taken yet, oldest first. Guarded by the queue lock. */
final class CompletionRing {
  private static final int FLUSHED = CompletionStatus.FLUSHED.code();

  private final Fields fields;
  private final BitSet takenSlots = new BitSet();
  private @Nullable RequestQueue[] sources = new RequestQueue[2];
  private Entries entries;
  private int[] sourceSlots;
  private int mask;
  private int head;
  private int size;
  private int flushes;

  CompletionRing(int capacity, Fields fields) {
    this.fields = fields;
    mask = slotsFor(capacity) - 1;
    entries = new Entries(mask + 1, fields.isTimed());
    sourceSlots = new int[mask + 1];
  }

  int size() {
    return size;
  }

  /** The entries that count against a capacity. Flushes do not. */
  int counted() {
    return size - flushes;
  }

  /** Registers a work queue, and returns the number by which entries name it. */
  int addSource(RequestQueue source) {
    int slot = takenSlots.nextClearBit(0);
    if (slot == sources.length) {
      sources = Arrays.copyOf(sources, 2 * slot);
    }
    takenSlots.set(slot);
    sources[slot] = source;
    return slot;
  }

  void removeSource(int slot) {
    sources[slot] = null;
    takenSlots.clear(slot);
  }

  List<RequestQueue> sources() {
    return Arrays.stream(sources).filter(Objects::nonNull).toList();
  }

  void add(RequestQueue source, long id, long header, long extra) {
    if (size > mask) {
      reallocate(2 * size);
    }
    int index = (head + size) & mask;
    entries.set(index, id, header);
    sourceSlots[index] = source.slot;
    if (Entries.hasFlag(header, Entries.DETAILED)) {
      setDetails(index, extra, source.details());
    }
    size++;
    flushes += Entries.statusOf(header) == FLUSHED ? 1 : 0;
  }

  /** Moves the oldest entries to the end of a batch, until the batch has {@code total}. */
  void moveTo(CompletionBatch batch, int total) {
    while (size > 0 && batch.count() < total) {
      int index = head++ & mask;
      size--;
      long header = entries.header(index);
      RequestQueue source = Objects.requireNonNull(sources[sourceSlots[index]]);
      entries.copy(index, batch.entries, batch.count(), batch.bitsFor(source.queuePair));
      batch.grow(1);
      flushes -= Entries.statusOf(header) == FLUSHED ? 1 : 0;
      source.polled();
    }
  }

  void reallocate(int capacity) {
    int slots = slotsFor(capacity);
    Entries fresh = new Entries(slots, fields.isTimed());
    int[] freshSlots = new int[slots];
    for (int i = 0; i < size; i++) {
      entries.copy((head + i) & mask, fresh, i, 0);
      freshSlots[i] = sourceSlots[(head + i) & mask];
    }
    entries = fresh;
    sourceSlots = freshSlots;
    mask = slots - 1;
    head = 0;
  }

  private void setDetails(int index, long extra, CompletionDetails details) {
    entries.setDetail(index, Entries.EXTRA, extra);
    entries.setDetail(index, Entries.ORIGIN, Entries.originOf(details));
    if (fields.ticks) {
      entries.setDetail(index, Entries.TICKS, details.ticks());
    }
    if (fields.wallClock) {
      entries.setDetail(index, Entries.WALL_CLOCK, details.wallClockNanos());
    }
  }

  private static int slotsFor(int capacity) {
    return Math.max(2, Integer.highestOneBit(capacity - 1) << 1);
  }
}
