package io.verbs4j.shm;

import io.verbs4j.AllocationOptions;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Linux;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.linux.Pages;
import io.verbs4j.soft.Region;
import io.verbs4j.spi.Memory;
import io.verbs4j.support.Headroom;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The pages of an allocation that peers may map. Each has a memory file to itself, since a peer
 * that is given a file can map all of it.
 */
final class SharedPages implements Memory {
  // A file costs a descriptor and a mapping, and only saves time. Small allocations stop taking
  // them first, so that a crowd of those does not slow a large one.
  private static final long SMALL_BYTES = 64 << 10;
  private static final int MOST_PERCENT_FOR_SMALL = 25;
  private static final int MOST_PERCENT_FOR_LARGE = 50;

  /** Guards the grants. It is taken inside queue locks, and none is taken inside it. */
  final ReentrantLock lock = new ReentrantLock();

  /** The grants on these pages, of any device. */
  final Map<Region, Set<Exports.Grant>> grants = new HashMap<>(0);

  private final long address;
  private final long mappedBytes;
  private final Arena arena = Arena.ofShared();
  private final MemorySegment segment;
  private volatile @Nullable MemoryFile file;

  private SharedPages(long address, long size, MemoryFile file) {
    this.address = address;
    this.file = file;
    mappedBytes = file.size();
    segment = Pages.view(address, size, arena);
  }

  /**
   * Allocates pages in a memory file; null if the process should not, or cannot, have another file.
   */
  static @Nullable Memory allocate(long size, AllocationOptions options) {
    return hasRoomForFile(size) ? inFile(size, options) : null;
  }

  private static boolean hasRoomForFile(long size) {
    int percent = size <= SMALL_BYTES ? MOST_PERCENT_FOR_SMALL : MOST_PERCENT_FOR_LARGE;
    return Headroom.DESCRIPTORS.isBelowPercent(percent)
        && Headroom.MAPPINGS.isBelowPercent(percent);
  }

  private static @Nullable SharedPages inFile(long size, AllocationOptions options) {
    long bytes = Pages.roundUp(size);
    MemoryFile file = null;
    try {
      if (size > SMALL_BYTES) {
        // A memory file is never refused for its size, so a trial mapping checks that the host has
        // room.
        Pages.unmap(Pages.mapAnonymous(bytes, 1), bytes);
      }
      file = MemoryFile.createSealed("verbs4j-region", bytes);
      long address = Pages.map(file, bytes, options.alignment(), true);
      if (options.hugePages()) {
        Pages.adviseHuge(address, bytes);
      }
      return new SharedPages(address, size, file);
    } catch (ErrnoException e) {
      if (file != null) {
        file.close();
      }
      Faults.LOG.log(System.Logger.Level.DEBUG, "an allocation goes without the direct path", e);
      return null;
    }
  }

  /** What a peer maps, or null if none may. */
  @Nullable MemoryFile file() {
    return file;
  }

  /**
   * Moves the pieces that start at these offsets to pages that no peer has, at the same address.
   * The file then no longer shows all of the memory, so no grant may remain and none follows.
   */
  void detachPieces(List<Long> offsets) {
    // Nothing allocates after this, since a second call would find no file.
    Range[] ranges = rangesOf(offsets).toArray(Range[]::new);
    MemoryFile shared = file;
    file = null;
    if (shared == null) {
      return;
    }
    try (shared) {
      for (Range range : ranges) {
        Pages.makePrivate(address + range.start, range.end - range.start, shared, range.start);
      }
    } catch (ErrnoException e) {
      Faults.LOG.log(System.Logger.Level.ERROR, "cannot take memory back from a stalled peer", e);
    }
  }

  private record Range(long start, long end) {}

  /**
   * The page ranges of these pieces. They must not overlap, or a second detaching would undo what
   * was stored since the first.
   */
  private List<Range> rangesOf(List<Long> offsets) {
    List<Range> ranges = new ArrayList<>();
    long end = 0;
    for (long offset : offsets.stream().sorted().toList()) {
      long start = Math.max(end, offset & -Linux.pageSize());
      end = Math.min(mappedBytes, Pages.roundUp(offset + DirectPath.PIECE_BYTES));
      if (start < end) {
        ranges.add(new Range(start, end));
      }
    }
    return ranges;
  }

  @Override
  public MemorySegment segment() {
    return segment;
  }

  @Override
  public void free() {
    arena.close();
    Pages.unmap(address, mappedBytes);
    MemoryFile shared = file;
    if (shared != null) {
      shared.close();
    }
  }
}
