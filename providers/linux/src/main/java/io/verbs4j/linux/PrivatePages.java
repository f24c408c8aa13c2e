package io.verbs4j.linux;

import io.verbs4j.spi.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Zeroed memory with a scope of its own, which no other process can map. Unlike an arena's, its
 * pages are committed only when used. Small allocations share a mapping, but never a page.
 */
public final class PrivatePages implements Memory {
  private static final long HUGE_PAGE_BYTES = 2 << 20;

  private final Arena arena;
  private final MemorySegment segment;
  private final Slab.@Nullable Slot slot;

  @SuppressWarnings("MustBeClosedChecker") // free closes the arena
  public PrivatePages(long size, long alignment, boolean huge) throws ErrnoException {
    if (size > Long.MAX_VALUE / 2) {
      throw new ErrnoException("mmap", Errno.ENOMEM);
    }
    long bytes = Pages.roundUp(size);
    long slotBytes = Math.max(bytes, alignment);
    slot = huge || slotBytes > Slab.LARGEST_SLOT ? null : Slab.take(slotBytes);
    long address =
        slot != null
            ? slot.address()
            : Pages.mapCounted(bytes, Math.max(alignment, huge ? HUGE_PAGE_BYTES : 1));
    if (huge) {
      Pages.adviseHuge(address, bytes);
    }
    arena = Arena.ofShared();
    segment = Pages.view(address, size, arena);
  }

  @Override
  public MemorySegment segment() {
    return segment;
  }

  @Override
  public void free() {
    arena.close();
    if (slot != null) {
      slot.free();
    } else {
      Pages.unmapCounted(segment.address(), Pages.roundUp(segment.byteSize()));
    }
  }
}
