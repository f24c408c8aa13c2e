package io.verbs4j;

import io.verbs4j.memory.BufferSlots;
import io.verbs4j.memory.DomainLocks;
import io.verbs4j.memory.RegionSource;
import io.verbs4j.memory.Rights;
import io.verbs4j.spi.AddressDriver;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.Memory;
import io.verbs4j.spi.RegionDriver;
import io.verbs4j.spi.Revocable;
import io.verbs4j.spi.WindowDriver;
import io.verbs4j.values.Checks;
import io.verbs4j.values.GlobalHeader;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A group of regions, windows, queue pairs and address handles that may be used together. A peer
 * reaches only memory that is granted in the domain of the queue pair that it is connected to.
 *
 * <p>Thread-safe. It cannot be closed while anything belongs to it.
 */
public final class ProtectionDomain extends Resource {
  final DomainDriver driver;
  private final DomainLocks locks = new DomainLocks();

  ProtectionDomain(Device device) throws RdmaException {
    super(device, Kind.PROTECTION_DOMAIN);
    driver = device.newDomainDriver();
  }

  /**
   * Allocates zeroed memory and registers it. The region owns the memory, and closing it frees the
   * memory.
   *
   * @throws IllegalArgumentException if the size is below 1 or above {@link Limit#REGION_BYTES}, or
   *     a right needs {@link Access#LOCAL_WRITE} beside it
   * @throws IllegalStateException if the domain is closed
   * @throws RdmaException if memory, locked memory or regions have run out, naming the limit
   */
  public MemoryRegion allocate(long size, Access... access) throws RdmaException {
    return allocate(size, AllocationOptions.DEFAULT, access);
  }

  /** As {@link #allocate(long, Access...)}, with an alignment or huge pages. */
  public MemoryRegion allocate(long size, AllocationOptions options, Access... access)
      throws RdmaException {
    checkOpen();
    int rights = Rights.checked(device.info(), access);
    Checks.withinLimit("a region's size", size, 1, device.info(), Limit.REGION_BYTES);
    Allocation allocation =
        Allocation.of(List.of(device.provider), size, options, (rights & Rights.REMOTE) != 0);
    try {
      return add(RegionSource.owned(allocation), 0, size, null, rights);
    } catch (RdmaException | RuntimeException e) {
      allocation.close();
      throw e;
    }
  }

  /**
   * Registers a whole allocation. The allocation stays the caller's, who closes it after its
   * regions.
   *
   * @throws IllegalStateException if the allocation is closed, or another device has {@link
   *     Access#REMOTE_ATOMIC} on it
   * @throws RdmaException if locked memory or regions have run out, naming the limit
   */
  public MemoryRegion register(Allocation allocation, Access... access) throws RdmaException {
    return register(allocation, 0, allocation.length(), access);
  }

  /**
   * As {@link #register(Allocation, Access...)}, for a part of the allocation.
   *
   * @throws IndexOutOfBoundsException if the range lies outside the allocation
   */
  public MemoryRegion register(Allocation allocation, long offset, long length, Access... access)
      throws RdmaException {
    int rights = Rights.checked(device.info(), access);
    return add(RegionSource.shared(allocation), offset, length, null, rights);
  }

  /**
   * As {@link #register(Allocation, long, long, Access...)}, but requests call the region's first
   * byte {@code address}.
   *
   * @throws IllegalArgumentException if the region's addresses would wrap around
   */
  public MemoryRegion registerAt(
      long address, Allocation allocation, long offset, long length, Access... access)
      throws RdmaException {
    int rights = Rights.checked(device.info(), access);
    return add(RegionSource.shared(allocation), offset, length, address, rights);
  }

  /**
   * Registers the caller's own native memory, and keeps it from being collected.
   *
   * <p><b>The caller must not free it, or give it back to a pool, until the region is closed.</b>
   * That can corrupt other data or crash the JVM. "Borrowed memory" in the manual has the cases
   * that are caught, and fail the request.
   *
   * @throws IllegalArgumentException if the segment is empty, on the heap or confined to a thread,
   *     or is read-only and the rights let it be written
   * @throws RdmaException if the device cannot register the memory, naming the cause
   */
  public MemoryRegion registerBorrowed(MemorySegment segment, Access... access)
      throws RdmaException {
    int rights = Rights.checked(device.info(), access);
    return add(RegionSource.borrowed(segment), 0, segment.byteSize(), null, rights);
  }

  /**
   * As {@link #registerBorrowed(MemorySegment, Access...)}, for the bytes between a direct buffer's
   * position and limit. <b>The caller must not free the buffer until the region is closed.</b>
   */
  public MemoryRegion registerBorrowed(ByteBuffer buffer, Access... access) throws RdmaException {
    return registerBorrowed(MemorySegment.ofBuffer(buffer), access);
  }

  /**
   * As {@link #registerBorrowed(MemorySegment, Access...)}, but requests call the region's first
   * byte {@code address}. <b>The caller must not free the segment until the region is closed.</b>
   */
  public MemoryRegion registerBorrowedAt(long address, MemorySegment segment, Access... access)
      throws RdmaException {
    int rights = Rights.checked(device.info(), access);
    return add(RegionSource.borrowed(segment), 0, segment.byteSize(), address, rights);
  }

  /**
   * Allocates and registers a pool of equal buffers, which may be sent from and received into.
   * Closing the pool frees the memory.
   *
   * @param access further rights, beside {@link Access#LOCAL_WRITE}
   * @throws IllegalArgumentException if a size is below 1, or there are more than 2^24 buffers
   * @throws RdmaException as {@link #allocate(long, Access...)} does
   */
  public BufferPool newBufferPool(int bufferBytes, int buffers, Access... access)
      throws RdmaException {
    Checks.inRange("a buffer's size", bufferBytes, 1, Integer.MAX_VALUE - 8);
    Checks.inRange("the number of buffers", buffers, 1, BufferSlots.MOST);
    Access[] rights = EnumSet.of(Access.LOCAL_WRITE, access).toArray(Access[]::new);
    MemoryRegion region = allocate(buffers * BufferPool.stride(bufferBytes), rights);
    try {
      return create(() -> new BufferPool(region, bufferBytes, buffers));
    } catch (RdmaException | RuntimeException e) {
      region.close();
      throw e;
    }
  }

  /**
   * Creates a window that grants nothing until it is {@linkplain SendBatch#bind bound}. The caller
   * closes it.
   *
   * @throws RdmaException if the device lacks windows of that type, or the resources
   */
  public MemoryWindow newWindow(MemoryWindow.Type type) throws RdmaException {
    return create(() -> new MemoryWindow(this, type));
  }

  /**
   * Creates the handle that datagrams are sent along a path with. The caller closes it once those
   * sends have completed.
   *
   * @throws RdmaException if the device cannot use the path
   */
  public AddressHandle newAddressHandle(AddressPath path) throws RdmaException {
    return create(() -> new AddressHandle(this, path));
  }

  /**
   * Creates a handle for answering a datagram that arrived on a port, from its completion and the
   * 40 bytes at the start of its receive buffer. Send to {@link Completion#sourceQueuePairNumber}.
   * The header is copied, so the buffer may be reposted.
   *
   * @throws RdmaException if the device cannot use the path back
   */
  public AddressHandle newReplyHandle(
      Completion datagram, MemoryRegion region, long offset, int port) throws RdmaException {
    return newAddressHandle(GlobalHeader.replyPath(datagram, region, offset, device.port(port)));
  }

  /** As {@link #newSharedReceiveQueue(int, int)}, with one buffer for each receive. */
  public SharedReceiveQueue newSharedReceiveQueue(int depth) throws RdmaException {
    return newSharedReceiveQueue(depth, 1);
  }

  /**
   * Creates a shared receive queue. The caller closes it after its queue pairs.
   *
   * @throws IllegalArgumentException if a size is below 1, or beyond the device's limit
   * @throws RdmaException if the device lacks {@link Feature#SHARED_RECEIVE_QUEUE}, or the
   *     resources
   */
  public SharedReceiveQueue newSharedReceiveQueue(int depth, int scatterEntries)
      throws RdmaException {
    return create(() -> new SharedReceiveQueue(this, depth, scatterEntries));
  }

  /** Starts to build a queue pair. */
  public QueuePairBuilder queuePair() {
    return new QueuePairBuilder(this);
  }

  <T extends Resource> T create(Device.Factory<T> factory) throws RdmaException {
    return device.create(() -> {
      checkOpen();
      T member = factory.create();
      member.use(this);
      return member;
    });
  }

  AddressDriver newAddressDriver(AddressPath path) throws RdmaException {
    return driver.newAddress(path);
  }

  WindowDriver newWindowDriver(MemoryWindow.Type type) throws RdmaException {
    return driver.newWindow(type == MemoryWindow.Type.ONE ? 1 : 2);
  }

  RegionDriver newRegionDriver(
      MemorySegment range, @Nullable Memory memory, long address, int rights) throws RdmaException {
    return driver.register(range, memory, address, rights);
  }

  /** On return, no queue of this domain still uses what was revoked before the call. */
  void passThroughLocks() {
    locks.passThrough();
  }

  private MemoryRegion add(
      RegionSource source, long offset, long length, @Nullable Long address, int rights)
      throws RdmaException {
    return create(() -> new MemoryRegion(this, source, offset, length, address, rights));
  }

  /**
   * Closes something that requests name by number, once no queue can be in the midst of using it.
   */
  void retire(Revocable revocable) {
    revocable.revoke();
    locks.passThrough();
    revocable.close();
  }

  @Override
  void usersChanged(Resource user, int change) {
    if (user instanceof QueuePair queuePair) {
      locks.count(queuePair.lock(), change);
    }
  }

  @Override
  void release() {
    driver.close();
  }
}
