package io.verbs4j.fabric.link;

import io.verbs4j.Access;
import io.verbs4j.Allocation;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.link.Block;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.connect.VerbsLink;
import io.verbs4j.link.work.BackgroundDriver;
import io.verbs4j.link.work.BackgroundTask;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The memory that a group has allocated, which its links register when they first move it. */
public final class Buffers {
  /** One allocation, and its region on each link. A link that could not register it has none. */
  private record Buffer(Allocation memory, Map<VerbsLink, Optional<Block>> regions) {}

  /** Below this size, a copy is cheaper than a signalled write from registered memory. */
  public static final int LENT_BYTES = 4 << 10;

  private final List<Buffer> all = new ArrayList<>();

  /** Creates an empty set of buffers. */
  public Buffers() {}

  /**
   * Points a cursor at a range of a segment: to be sent with no copy if the segment lies in a
   * registered block, and to be copied if the block is null.
   */
  public static Cursor aim(
      Cursor cursor, @Nullable Block block, MemorySegment segment, long offset, int bytes) {
    return block == null
        ? cursor.over(segment, offset, bytes)
        : cursor.lend(block, offsetIn(block, segment) + offset, bytes);
  }

  /** The address by which a peer writes the start of a segment that lies in a block. */
  public static long remoteAddress(Block block, MemorySegment segment) {
    return block.address() + offsetIn(block, segment);
  }

  /** Takes ownership of an allocation, and returns its memory. */
  public MemorySegment add(Allocation memory) {
    all.add(new Buffer(memory, new HashMap<>()));
    return memory.segment();
  }

  /** Frees the buffer whose whole memory is this segment; false if there is none. */
  public boolean free(MemorySegment segment) {
    Buffer buffer = find(segment);
    if (buffer == null
        || buffer.memory.length() != segment.byteSize()
        || !segment.scope().isAlive()) {
      return false;
    }
    revoke(buffer);
    buffer.memory.close();
    return all.remove(buffer);
  }

  /** Frees every buffer. One that I/O is using is freed in the background when that I/O ends. */
  public void close() {
    all.forEach(Buffers::revoke);
    if (!tryFreeAll()) {
      BackgroundTask.start(this::tryFreeAll, null);
    }
  }

  /**
   * The registration of a segment in a link's domain, made on first use; null if the segment has to
   * be copied.
   */
  @Nullable Block registered(MemorySegment segment, VerbsLink verbsLink) {
    Buffer buffer = find(segment);
    if (buffer == null) {
      return null;
    }
    Optional<Block> known = buffer.regions.get(verbsLink);
    if (known == null) {
      try {
        MemoryRegion region =
            verbsLink.regions().register(buffer.memory, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
        known = Optional.of(Block.toLend(region));
      } catch (RdmaException e) {
        BackgroundDriver.LOG.log(System.Logger.Level.DEBUG, "a group's buffer will be copied", e);
        known = Optional.empty();
      }
      buffer.regions.put(verbsLink, known);
    }
    return known.orElse(null);
  }

  private @Nullable Buffer find(MemorySegment segment) {
    for (int i = 0; i < all.size() && segment.isNative(); i++) {
      MemorySegment whole = all.get(i).memory.segment();
      long offset = segment.address() - whole.address();
      if (offset >= 0 && offset + segment.byteSize() <= whole.byteSize()) {
        return all.get(i);
      }
    }
    return null;
  }

  private static long offsetIn(Block block, MemorySegment segment) {
    return segment.address() - block.segment().address();
  }

  private static void revoke(Buffer buffer) {
    buffer
        .regions
        .values()
        .forEach(known -> known.map(Block::region).ifPresent(MemoryRegion::close));
    buffer.regions.clear();
  }

  private boolean tryFreeAll() {
    try {
      for (; !all.isEmpty(); all.removeLast()) {
        all.getLast().memory.close();
      }
      return true;
    } catch (IllegalStateException inUse) {
      return false;
    }
  }
}
