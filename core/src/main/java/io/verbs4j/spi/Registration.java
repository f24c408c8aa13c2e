package io.verbs4j.spi;

import io.verbs4j.Access;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A region as requests see it, from its registration until that is revoked. A thread that has
 * checked it under a queue lock of its domain may use the memory until it releases that lock.
 */
public final class Registration {
  private final MemoryRegion region;
  private final ProtectionDomain domain;
  private final long address;
  private final long length;
  private final MemorySegment segment;
  private final long bareAddress;
  private final boolean borrowed;
  private final int rights;
  private final int localKey;
  private final int remoteKey;

  // Null once revoked. The revoking thread then takes each of the domain's queue locks, which makes
  // the change visible.
  private @Nullable ProtectionDomain usableIn;

  /** The address is what requests call the first byte. */
  public Registration(
      MemoryRegion region,
      ProtectionDomain domain,
      MemorySegment memory,
      boolean borrowed,
      long address,
      int rights,
      RegionDriver keys) {
    this.region = region;
    this.domain = domain;
    this.address = address;
    this.rights = rights;
    length = memory.byteSize();
    segment = memory;
    bareAddress = memory.address();
    this.borrowed = borrowed;
    localKey = keys.localKey();
    remoteKey = keys.remoteKey();
    usableIn = domain;
  }

  public ProtectionDomain domain() {
    return domain;
  }

  public long address() {
    return address;
  }

  public long length() {
    return length;
  }

  public int rights() {
    return rights;
  }

  public int localKey() {
    return localKey;
  }

  public int remoteKey() {
    return remoteKey;
  }

  /** Whether it is the program's own memory, which only its segment can reach safely. */
  public boolean isBorrowed() {
    return borrowed;
  }

  public MemorySegment segment() {
    return segment;
  }

  /** Where its first byte is in this process. */
  public long bareAddress() {
    return bareAddress;
  }

  /** Checks a range that a request of a queue in this domain names. */
  public void check(ProtectionDomain user, long offset, long bytes, int needed) {
    if (usableIn != user
        || (offset | bytes) < 0
        || bytes > length - offset
        || (rights & needed) != needed) {
      throw misuse(user, offset, bytes, needed);
    }
  }

  /** Makes later checks fail. */
  public void revoke() {
    usableIn = null;
  }

  private RuntimeException misuse(ProtectionDomain user, long offset, long bytes, int needed) {
    if (usableIn == null) {
      return new IllegalStateException(region + " is closed");
    }
    if (usableIn != user) {
      return new IllegalArgumentException(region + " belongs to " + domain + ", not to " + user);
    }
    if ((rights & needed) != needed) {
      Set<Access> lacking = EnumSet.allOf(Access.class);
      lacking.removeIf(right -> (right.code() & needed & ~rights) == 0);
      return new IllegalArgumentException(region + " lacks " + lacking);
    }
    return new IndexOutOfBoundsException(
        "%s bytes at offset %s lie outside %s, which has %s"
            .formatted(bytes, offset, region, length));
  }
}
