package io.verbs4j;

import io.verbs4j.memory.ArenaMemory;
import io.verbs4j.spi.Memory;
import io.verbs4j.spi.Provider;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;

/**
 * Zeroed native memory that may be {@linkplain ProtectionDomain#register registered} in several
 * domains and devices at once, such as one pool for all of a server's clients.
 *
 * <p>Thread-safe. After it is closed, its segments and buffers throw on use.
 */
public final class Allocation implements AutoCloseable {
  final Memory memory;
  private final Set<MemoryRegion> regions = new LinkedHashSet<>(0);
  // Those with the atomic right, which are all on one device.
  private final SequencedSet<MemoryRegion> atomicRegions = new LinkedHashSet<>(0);

  private Allocation(Memory memory) {
    this.memory = memory;
  }

  static Allocation of(
      List<Provider> providers, long size, AllocationOptions options, boolean remote)
      throws RdmaException {
    if (size < 1) {
      throw new IllegalArgumentException("an allocation needs at least 1 byte, not " + size);
    }
    AllocationOptions aligned = alignedToPages(options, providers);
    for (Provider provider : providers) {
      Memory memory = provider.allocate(size, aligned, remote);
      if (memory != null) {
        return new Allocation(memory);
      }
    }
    return new Allocation(ArenaMemory.allocate(size, aligned.alignment()));
  }

  /**
   * Raises an alignment of 4 KiB to the kernel's page size, since a program that asks for 4 KiB
   * means a page.
   */
  private static AllocationOptions alignedToPages(
      AllocationOptions options, List<Provider> providers) {
    long alignment = options.alignment();
    if (alignment >= AllocationOptions.DEFAULT.alignment()) {
      for (Provider provider : providers) {
        alignment = Math.max(alignment, provider.pageAlignment());
      }
    }
    return alignment == options.alignment() ? options : options.withAlignment(alignment);
  }

  /** The memory, which the caller may use until the allocation is closed. */
  public MemorySegment segment() {
    return memory.segment();
  }

  /** Its size in bytes. */
  public long length() {
    return memory.segment().byteSize();
  }

  /**
   * A new big-endian view of a part of the memory, valid until the allocation is closed.
   *
   * @throws IndexOutOfBoundsException if the range lies outside the allocation
   */
  public ByteBuffer asByteBuffer(long offset, int length) {
    return memory.segment().asSlice(offset, length).asByteBuffer();
  }

  /**
   * Frees the memory. Closing twice is harmless.
   *
   * @throws IllegalStateException naming the regions, if it is still registered
   */
  @Override
  public synchronized void close() {
    if (!regions.isEmpty()) {
      throw new IllegalStateException(this + " is still used by " + Resource.name(regions));
    }
    if (isOpen()) {
      memory.free();
    }
  }

  @Override
  public String toString() {
    return "allocation of " + length() + " bytes";
  }

  synchronized void hold(MemoryRegion region, boolean atomic) {
    if (!isOpen()) {
      throw new IllegalStateException(this + " is closed");
    }
    if (atomic) {
      checkNoOtherDeviceIsAtomic(region.device().info().id());
      atomicRegions.add(region);
    } else {
      atomicRegions.remove(region);
    }
    regions.add(region);
  }

  /**
   * Freeing closes the segment's scope first. So a close that was cut short may leak, but frees
   * nothing twice.
   */
  private boolean isOpen() {
    return memory.segment().scope().isAlive();
  }

  private void checkNoOtherDeviceIsAtomic(String device) {
    String holder =
        atomicRegions.isEmpty() ? device : atomicRegions.getFirst().device().info().id();
    if (!holder.equals(device)) {
      throw new IllegalStateException(
          holder + " has the atomic right to this allocation, and two devices' atomics race");
    }
  }

  synchronized void drop(MemoryRegion region) {
    regions.remove(region);
    atomicRegions.remove(region);
  }
}
