package io.verbs4j.linux;

import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.SequencedSet;

/**
 * One private mapping that is cut into slots of one size, since a process may have only some tens
 * of thousands of mappings. It is unmapped with its last slot. Thread-safe.
 */
final class Slab {
  /** The most bytes in a slot. */
  static final long LARGEST_SLOT = 1 << 20;

  private static final long LEAST_BYTES = 4 << 20;
  private static final int FEWEST_SLOTS = 16;

  // The slabs that have a free slot, by slot size. This map's monitor also guards each slab's set
  // of slots.
  private static final Map<Long, SequencedSet<Slab>> WITH_ROOM = new HashMap<>();

  /** Zeroed memory, aligned to its size. */
  record Slot(Slab slab, long address) {
    /** Frees the slot. No thread or device may use it any more. */
    void free() {
      Pages.discard(address, slab.slotBytes);
      slab.giveBack(address);
    }
  }

  private final long slotBytes;
  private final int slots;
  private final long start;
  private final BitSet taken = new BitSet();

  private Slab(long slotBytes) throws ErrnoException {
    this.slotBytes = slotBytes;
    slots = (int) Math.max(FEWEST_SLOTS, LEAST_BYTES / slotBytes);
    start = Pages.mapCounted(slots * slotBytes, slotBytes);
    // Without this, one small region could commit a huge page.
    Pages.refuseHuge(start, slots * slotBytes);
  }

  /** A slot of at least this many bytes, which are whole pages. */
  static Slot take(long bytes) throws ErrnoException {
    long slotBytes = Long.highestOneBit(2 * bytes - 1);
    synchronized (WITH_ROOM) {
      SequencedSet<Slab> candidates = withRoom(slotBytes);
      if (candidates.isEmpty()) {
        candidates.add(new Slab(slotBytes));
      }
      Slab slab = candidates.getFirst();
      int index = slab.taken.nextClearBit(0);
      slab.taken.set(index);
      if (slab.taken.nextClearBit(index) == slab.slots) {
        candidates.remove(slab);
      }
      return new Slot(slab, slab.start + index * slotBytes);
    }
  }

  private void giveBack(long address) {
    synchronized (WITH_ROOM) {
      taken.clear((int) ((address - start) / slotBytes));
      if (!taken.isEmpty()) {
        withRoom(slotBytes).add(this);
        return;
      }
      withRoom(slotBytes).remove(this);
    }
    Pages.unmapCounted(start, slots * slotBytes);
  }

  private static SequencedSet<Slab> withRoom(long slotBytes) {
    return WITH_ROOM.computeIfAbsent(slotBytes, _ -> new LinkedHashSet<>());
  }
}
