package io.verbs4j.soft;

import io.verbs4j.Access;
import io.verbs4j.spi.Memory;
import io.verbs4j.spi.RegionDriver;
import io.verbs4j.support.MemoryFaults;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Registered memory. Its one key serves as both the local and the remote key. */
public final class Region implements Keyed, RegionDriver {
  static final int LOCAL_WRITE = Access.LOCAL_WRITE.code();

  final SoftDomain domain;
  final MemorySegment segment;
  private final @Nullable Memory memory;
  private final long address;
  private final long length;
  private final long nativeShift;
  private final int rights;
  private final int key;
  private int boundWindows;
  private boolean revoked;

  Region(
      SoftDomain domain,
      MemorySegment segment,
      @Nullable Memory memory,
      long address,
      int rights,
      int key) {
    this.domain = domain;
    this.segment = segment;
    this.memory = memory;
    this.address = address;
    this.rights = rights;
    this.key = key;
    length = segment.byteSize();
    nativeShift = segment.address() - address;
  }

  /**
   * The allocation that holds the region, or null if its memory is borrowed. An allocation's pages
   * outlive every request that found the region under its queue lock, so they may be used by bare
   * address.
   */
  public @Nullable Memory memory() {
    return memory;
  }

  /** The address by which requests name the region's first byte. */
  public long address() {
    return address;
  }

  /** Its size in bytes. */
  public long length() {
    return length;
  }

  /** Its {@link Access#code} bits. */
  public int rights() {
    return rights;
  }

  /** Translates an address in a request to the address in this process. */
  public long nativeAddress(long requestAddress) {
    return requestAddress + nativeShift;
  }

  boolean grants(int needed) {
    return (rights & needed) == needed;
  }

  boolean covers(long start, long bytes) {
    return within(start - address, bytes, length);
  }

  /** Whether a range lies within a length, for any numbers that a peer may send. */
  public static boolean within(long offset, long bytes, long length) {
    return (offset | bytes) >= 0 && bytes <= length - offset;
  }

  /**
   * Copies into or out of the region. Returns false if borrowed memory is gone, in which case a
   * part may have been copied.
   */
  boolean copy(long offset, MemorySegment other, long otherOffset, long bytes, boolean inward) {
    return inward
        ? copy(other, otherOffset, segment, offset, bytes, memory == null)
        : copy(segment, offset, other, otherOffset, bytes, memory == null);
  }

  /**
   * Copies between any two segments. Only borrowed memory may be a mapped file, whose faults must
   * be checked for.
   */
  public static boolean copy(
      MemorySegment from,
      long fromOffset,
      MemorySegment to,
      long toOffset,
      long bytes,
      boolean borrowed) {
    try {
      MemorySegment.copy(from, fromOffset, to, toOffset, bytes);
      if (borrowed) {
        MemoryFaults.throwPending();
      }
      return true;
    } catch (IllegalStateException | InternalError | OutOfMemoryError gone) {
      return false;
    }
  }

  synchronized boolean addWindow() {
    boundWindows += revoked ? 0 : 1;
    return !revoked;
  }

  synchronized void removeWindow() {
    boundWindows--;
  }

  @Override
  public int localKey() {
    return key;
  }

  @Override
  public int remoteKey() {
    return key;
  }

  @Override
  public void prepareRevoke() {
    domain.withdrawFromPeers(this);
  }

  @Override
  public synchronized void revoke() {
    if (boundWindows > 0) {
      throw new IllegalStateException(
          "the region is still used by " + boundWindows + " bound memory window(s)");
    }
    revoked = true;
    domain.removeKey(key);
  }

  @Override
  public void close() {
    domain.withdrawFromPeers(this);
  }
}
