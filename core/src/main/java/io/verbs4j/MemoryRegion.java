package io.verbs4j;

import io.verbs4j.memory.RegionSource;
import io.verbs4j.memory.Rights;
import io.verbs4j.spi.RegionDriver;
import io.verbs4j.spi.Registration;
import io.verbs4j.values.Checks;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Registered memory, which requests name by region, offset and length.
 *
 * <p>Thread-safe. Closing it revokes its keys at once, even with requests outstanding: those fail
 * when they come to use it. A region that was allocated by its domain also frees its memory, and
 * segments and buffers that were kept then throw on use.
 */
public final class MemoryRegion extends Resource {
  // Posts read this without the control lock. A post that still sees the old registration finds it
  // revoked.
  Registration registration;

  private final RegionSource source;
  private MemorySegment segment;
  private @Nullable RegionDriver driver;
  private boolean revoked;

  MemoryRegion(
      ProtectionDomain domain,
      RegionSource source,
      long offset,
      long length,
      @Nullable Long address,
      int rights)
      throws RdmaException {
    super(domain.device, Kind.MEMORY_REGION);
    device.checkRoom(Limit.REGIONS, Kind.MEMORY_REGION, Kind.MEMORY_WINDOW);
    this.source = source;
    segment = source.slice(offset, length, rights);
    registration = register(domain, segment, address, rights);
  }

  /** Its protection domain. */
  public ProtectionDomain domain() {
    return registration.domain();
  }

  /**
   * The region's memory. A segment of memory that the domain allocated throws on use once the
   * region is closed. Leave a range alone while a request uses it.
   */
  public MemorySegment segment() {
    return segment;
  }

  /**
   * A new big-endian view of a part of the {@link #segment}, valid for as long as that is.
   *
   * @throws IndexOutOfBoundsException if the range lies outside the region
   */
  public ByteBuffer asByteBuffer(long offset, int length) {
    return segment.asSlice(offset, length).asByteBuffer();
  }

  /** Its size in bytes. */
  public long length() {
    return registration.length();
  }

  /** What requests call its first byte: its virtual address, unless it was given another. */
  public long address() {
    return registration.address();
  }

  /** Its local key, unsigned. */
  public int localKey() {
    return registration.localKey();
  }

  /** Its remote key, unsigned. */
  public int remoteKey() {
    return registration.remoteKey();
  }

  /** Its rights. */
  public Set<Access> access() {
    return Rights.asSet(registration.rights());
  }

  /**
   * The address, key and length that a peer needs to reach the region, with all of its remote
   * rights.
   *
   * @throws IllegalStateException if the region is closed
   */
  public RemoteRegion remote() {
    checkOpen();
    Registration current = registration;
    return new RemoteRegion(current.address(), current.remoteKey(), current.length());
  }

  /** Changes its rights, as {@link #reregister(ProtectionDomain, long, long, Access...)} does. */
  public void reregister(Access... access) throws RdmaException {
    synchronized (device.control) {
      boolean zeroBased = Rights.has(registration.rights(), Access.ZERO_BASED);
      Long chosen = address() == segment.address() || zeroBased ? null : address();
      reregister(domain(), segment.address() - source.whole().address(), length(), chosen, access);
    }
  }

  /**
   * Changes the region's domain, range and rights. It gets new keys, and the old ones are revoked,
   * so requests that still use them fail. If this throws, nothing has changed.
   *
   * @param offset counts from the start of the allocation or borrowed segment
   * @throws IllegalArgumentException if the domain is of another device handle, or the rights do
   *     not go together
   * @throws IndexOutOfBoundsException if the range lies outside that memory
   * @throws RdmaException if the device cannot register the memory
   */
  public void reregister(ProtectionDomain newDomain, long offset, long newLength, Access... access)
      throws RdmaException {
    reregister(newDomain, offset, newLength, null, access);
  }

  private void reregister(
      ProtectionDomain newDomain, long offset, long newLength, @Nullable Long at, Access[] access)
      throws RdmaException {
    int newRights = Rights.checked(device.info(), access);
    synchronized (device.control) {
      checkOpen();
      newDomain.checkUsableOn(device);
      registration = register(newDomain, source.slice(offset, newLength, newRights), at, newRights);
      stopUsing();
      use(newDomain);
    }
  }

  private Registration register(
      ProtectionDomain in, MemorySegment range, @Nullable Long at, int newRights)
      throws RdmaException {
    long start = Rights.has(newRights, Access.ZERO_BASED) ? 0 : at != null ? at : range.address();
    Checks.withinLimit("a region's size", range.byteSize(), 1, device.info(), Limit.REGION_BYTES);
    if (Long.compareUnsigned(start + range.byteSize(), start) < 0) {
      throw new IllegalArgumentException("the region's addresses would wrap around");
    }
    Allocation allocation = source.allocation();
    holdAllocation(newRights);
    RegionDriver fresh = null;
    Registration made;
    try {
      fresh =
          in.newRegionDriver(
              range, allocation == null ? null : allocation.memory, start, newRights);
      made = new Registration(this, in, range, allocation == null, start, newRights, fresh);
      retire();
    } catch (RdmaException | RuntimeException e) {
      if (fresh != null) {
        in.retire(fresh);
      }
      if (driver != null) {
        holdAllocation(registration.rights());
      } else if (allocation != null) {
        allocation.drop(this);
      }
      throw e;
    }
    driver = fresh;
    segment = range;
    device.countRegistered(range.byteSize());
    return made;
  }

  private void retire() {
    RegionDriver current = driver;
    if (current != null) {
      // A full heap may stop the rest, and closing again must not free a NIC's region twice.
      if (!revoked) {
        current.revoke();
        revoked = true;
      }
      registration.revoke();
      domain().passThroughLocks();
      current.close();
      driver = null;
      revoked = false;
      device.countRegistered(-segment.byteSize());
    }
  }

  private void holdAllocation(int withRights) {
    Allocation allocation = source.allocation();
    if (allocation != null) {
      allocation.hold(this, Rights.has(withRights, Access.REMOTE_ATOMIC));
    }
  }

  @Override
  void beforeClose() {
    RegionDriver current = driver;
    if (current != null) {
      current.prepareRevoke();
    }
  }

  @Override
  void release() {
    retire();
    Allocation allocation = source.allocation();
    if (allocation != null) {
      allocation.drop(this);
      if (source.owned()) {
        // Throws while a channel holds the memory; closing again then finishes the job.
        allocation.close();
      }
    }
  }
}
