package io.verbs4j.via;

import io.verbs4j.Access;
import io.verbs4j.Allocation;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Registered memory. Guarded by its NIC handle's lock. */
final class Region {
  final int handle;
  final MemorySegment memory;
  final long base;
  final long size;

  /** The region's protection tag; null once the region is deregistered. */
  @Nullable ProtectionTag tag;

  // Each remote right has a registration of its own, so that withdrawing one leaves the other's
  // key, which peers have cached, alone.
  private @Nullable MemoryRegion local;
  private @Nullable MemoryRegion writable;
  private @Nullable MemoryRegion readable;

  private final @Nullable Allocation allocation;
  private final MemorySegment.Scope scope;

  Region(int handle, MemorySegment memory, @Nullable Allocation allocation) {
    this.handle = handle;
    this.memory = memory;
    this.allocation = allocation;
    scope = memory.scope();
    base = memory.address();
    size = memory.byteSize();
  }

  boolean isUsableBy(ProtectionTag user) {
    return tag == user && scope.isAlive();
  }

  boolean contains(long address, long length) {
    return spans(base, size, address, length);
  }

  static boolean spans(long base, long size, long address, long length) {
    long offset = address - base;
    return (offset | length | size) >= 0 && length <= size - offset;
  }

  MemoryRegion local() {
    return Objects.requireNonNull(local);
  }

  /** The registration that lets a peer read, or write; null if it may not. */
  @Nullable MemoryRegion remote(boolean read) {
    return read ? readable : writable;
  }

  MemAttributes attributes() {
    return new MemAttributes(tag, writable != null, readable != null);
  }

  /**
   * Sets the tag and rights. New registrations are made before old ones are revoked, so a failure
   * changes nothing.
   */
  void apply(ProtectionTag newTag, boolean write, boolean read) throws RdmaException {
    boolean keep = newTag == tag;
    MemoryRegion newLocal = keep ? local : null;
    MemoryRegion newWritable = keep && write ? writable : null;
    MemoryRegion newReadable = keep && read ? readable : null;
    try {
      if (newLocal == null) {
        newLocal =
            ViConnection.readsInPlace(newTag.deviceInfo())
                ? register(newTag, Access.LOCAL_WRITE, Access.READ_SINK)
                : register(newTag, Access.LOCAL_WRITE);
      }
      if (write && newWritable == null) {
        newWritable = register(newTag, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
      }
      if (read && newReadable == null) {
        newReadable = register(newTag, Access.REMOTE_READ);
      }
    } catch (RdmaException | RuntimeException e) {
      closeUnlessKept(newLocal, local);
      closeUnlessKept(newWritable, writable);
      throw e;
    }
    adopt(newTag, newLocal, newWritable, newReadable);
  }

  void release() {
    adopt(null, null, null, null);
  }

  private void adopt(
      @Nullable ProtectionTag newTag,
      @Nullable MemoryRegion newLocal,
      @Nullable MemoryRegion newWritable,
      @Nullable MemoryRegion newReadable) {
    local = closeUnlessKept(local, newLocal);
    writable = closeUnlessKept(writable, newWritable);
    readable = closeUnlessKept(readable, newReadable);
    if (tag != null) {
      tag.users--;
    }
    tag = newTag;
    if (newTag != null) {
      newTag.users++;
    }
  }

  private MemoryRegion register(ProtectionTag in, Access... access) throws RdmaException {
    return in.register(memory, allocation, access);
  }

  private static @Nullable MemoryRegion closeUnlessKept(
      @Nullable MemoryRegion region, @Nullable MemoryRegion kept) {
    if (region != null && region != kept) {
      region.close();
    }
    return kept;
  }
}
