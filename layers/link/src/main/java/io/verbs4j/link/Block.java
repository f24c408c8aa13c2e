package io.verbs4j.link;

import io.verbs4j.MemoryRegion;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Registered memory of a link, in the forms that its users need.
 *
 * @param view all of it, little-endian
 * @param region null for memory that no device uses
 */
public record Block(
    MemorySegment segment, ByteBuffer view, long address, int key, @Nullable MemoryRegion region) {
  /** All of a region of at most 2 GiB. */
  public static Block of(MemoryRegion region) {
    MemorySegment segment = region.segment();
    ByteBuffer view = segment.asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
    return new Block(segment, view, region.address(), region.remoteKey(), region);
  }

  /** All of a region of any size, only to be {@linkplain Cursor#lend lent}. It has no view. */
  public static Block toLend(MemoryRegion region) {
    return new Block(
        region.segment(), ByteBuffer.allocate(0), region.address(), region.remoteKey(), region);
  }

  static Block onHeap(int bytes) {
    ByteBuffer view = ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
    return new Block(MemorySegment.ofBuffer(view), view, 0, 0, null);
  }

  int size() {
    return view.capacity();
  }
}
