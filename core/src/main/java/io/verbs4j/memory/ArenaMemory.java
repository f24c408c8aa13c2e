package io.verbs4j.memory;

import io.verbs4j.RdmaException;
import io.verbs4j.spi.Memory;
import io.verbs4j.support.Headroom;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;

/** Ordinary native memory, for an allocation that no provider has its own pages for. */
public final class ArenaMemory implements Memory {
  // From about this size, malloc may give each block a mapping of its own. The kernel merges
  // adjacent mappings, but freeing every second block splits them again.
  private static final long MALLOC_MAPS_FROM = 120 << 10;
  private static final AtomicLong MAPPED = new AtomicLong();

  private final Arena arena;
  private final MemorySegment segment;

  private ArenaMemory(Arena arena, MemorySegment segment) {
    this.arena = arena;
    this.segment = segment;
    MAPPED.addAndGet(segment.byteSize() < MALLOC_MAPS_FROM ? 0 : 1);
  }

  @SuppressWarnings("MustBeClosedChecker") // free closes the arena
  public static Memory allocate(long size, long alignment) throws RdmaException {
    String shortage = size < MALLOC_MAPS_FROM ? null : Headroom.MAPPINGS.take(1, MAPPED.get() / 2);
    if (shortage != null) {
      throw new RdmaException(
          RdmaException.Reason.OUT_OF_RESOURCES,
          "cannot allocate " + size + " bytes: " + shortage,
          "allocate fewer, larger regions, or raise vm.max_map_count",
          null);
    }
    Arena arena = Arena.ofShared();
    try {
      return new ArenaMemory(arena, arena.allocate(size, alignment));
    } catch (OutOfMemoryError e) {
      arena.close();
      throw new RdmaException(
          RdmaException.Reason.OUT_OF_RESOURCES, "cannot allocate " + size + " bytes", null, e);
    }
  }

  @Override
  public MemorySegment segment() {
    return segment;
  }

  @Override
  public void free() {
    arena.close();
    MAPPED.addAndGet(segment.byteSize() < MALLOC_MAPS_FROM ? 0 : -1);
  }
}
