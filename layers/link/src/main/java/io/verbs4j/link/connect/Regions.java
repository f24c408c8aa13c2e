package io.verbs4j.link.connect;

import io.verbs4j.Access;
import io.verbs4j.Allocation;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RdmaException;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The regions in a link's domain. It also performs the peer's atomics on them where the devices
 * have none.
 */
public final class Regions {

  private static final VarHandle WORD = ValueLayout.JAVA_LONG.varHandle();

  private final ProtectionDomain domain;
  private final List<MemoryRegion> all = new ArrayList<>();
  private final List<MemoryRegion> served = new ArrayList<>();
  private int sweepAt = 16;
  boolean deviceAtomics;

  Regions(ProtectionDomain domain) {
    this.domain = domain;
  }

  /** Allocates a region that closes with the link. */
  public MemoryRegion allocate(long size, Access... access) throws RdmaException {
    return keep(domain.allocate(size, forDevice(access)), access);
  }

  /** Registers an allocation until the link closes. */
  public MemoryRegion register(Allocation allocation, Access... access) throws RdmaException {
    return keep(domain.register(allocation, forDevice(access)), access);
  }

  /** Whether both devices do atomics. */
  public boolean hasDeviceAtomics() {
    return deviceAtomics;
  }

  /** Whether a region is in this domain. */
  public boolean holds(MemoryRegion region) {
    return region.domain().equals(domain);
  }

  /**
   * Performs an atomic for the peer. Returns the old value of the word, or null if the peer may not
   * update it.
   */
  @Nullable Long update(long address, int key, boolean swap, long first, long second) {
    for (MemoryRegion region : served) {
      long offset = address - region.address();
      if (region.remoteKey() == key
          && region.isOpen()
          && offset >= 0
          && offset <= region.length() - Long.BYTES
          && address % Long.BYTES == 0) {
        try {
          return swap
              ? (long) WORD.compareAndExchange(region.segment(), offset, first, second)
              : (long) WORD.getAndAdd(region.segment(), offset, first);
        } catch (IllegalStateException closedMeanwhile) {
          return null;
        }
      }
    }
    return null;
  }

  /**
   * Revokes every key.
   *
   * @throws IllegalStateException if I/O holds a region's memory; closing again then frees it
   */
  void close() {
    served.clear();
    IllegalStateException held = null;
    for (MemoryRegion region : all) {
      try {
        region.close();
      } catch (IllegalStateException e) {
        held = e;
      }
    }
    if (held != null) {
      throw held;
    }
    all.clear();
  }

  private Access[] forDevice(Access[] access) {
    return Stream.of(access)
        .filter(right -> deviceAtomics || right != Access.REMOTE_ATOMIC)
        .toArray(Access[]::new);
  }

  private MemoryRegion keep(MemoryRegion region, Access[] access) {
    if (all.size() >= sweepAt) {
      all.removeIf(kept -> !kept.isOpen());
      served.removeIf(kept -> !kept.isOpen());
      sweepAt = 16 + 2 * all.size();
    }
    all.add(region);
    if (!deviceAtomics && List.of(access).contains(Access.REMOTE_ATOMIC)) {
      served.add(region);
    }
    return region;
  }
}
