package io.verbs4j.memory;

import io.verbs4j.Allocation;
import io.verbs4j.support.Threads;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The memory that a region may cover.
 *
 * @param allocation null if the memory is borrowed
 * @param owned whether closing the region frees it
 */
public record RegionSource(MemorySegment whole, @Nullable Allocation allocation, boolean owned) {
  public static RegionSource owned(Allocation allocation) {
    return new RegionSource(allocation.segment(), allocation, true);
  }

  public static RegionSource shared(Allocation allocation) {
    return new RegionSource(allocation.segment(), allocation, false);
  }

  public static RegionSource borrowed(MemorySegment segment) {
    if (!segment.isNative()) {
      throw new IllegalArgumentException(
          "heap memory cannot be registered; allocate a region, or send it inline");
    }
    if (!segment.isAccessibleBy(Threads.daemon("verbs4j-unstarted", () -> {}))) {
      throw new IllegalArgumentException(
          "memory of a confined arena cannot be registered; use a shared arena");
    }
    return new RegionSource(segment, null, false);
  }

  public MemorySegment slice(long offset, long length, int rights) {
    if (!whole.scope().isAlive()) {
      throw new IllegalStateException("the memory has been freed");
    }
    if (whole.isReadOnly() && (rights & Rights.LOCAL_WRITE) != 0) {
      throw new IllegalArgumentException("read-only memory cannot have LOCAL_WRITE");
    }
    return whole.asSlice(offset, length);
  }
}
