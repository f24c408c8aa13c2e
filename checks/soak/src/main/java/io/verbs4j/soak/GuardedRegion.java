package io.verbs4j.soak;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.READ_SINK;
import static io.verbs4j.Access.REMOTE_ATOMIC;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.Access;
import io.verbs4j.Allocation;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A region between bytes that nothing may change. Its memory outlives its registration. */
final class GuardedRegion implements AutoCloseable {
  private static final int GUARD_BYTES = 512;
  private static final long GUARD_KEY = 0x6A;

  final MemoryRegion region;
  private final Allocation allocation;
  private final long length;
  private @Nullable MemorySegment frozen;

  GuardedRegion(ProtectionDomain domain, long length, Access... rights) throws RdmaException {
    this.length = length;
    allocation = Rdma.allocate(length + 2 * GUARD_BYTES);
    guards().forEach(guard -> Payload.fill(guard, GUARD_KEY));
    try {
      region = domain.register(allocation, GUARD_BYTES, length, rights);
    } catch (RdmaException | RuntimeException e) {
      allocation.close();
      throw e;
    }
  }

  /** With every right that the device has. */
  static GuardedRegion open(ProtectionDomain domain, long length) throws RdmaException {
    return domain.device().info().has(Feature.ATOMICS)
        ? new GuardedRegion(
            domain, length, LOCAL_WRITE, READ_SINK, REMOTE_READ, REMOTE_WRITE, REMOTE_ATOMIC)
        : new GuardedRegion(domain, length, LOCAL_WRITE, READ_SINK, REMOTE_READ, REMOTE_WRITE);
  }

  /** A part of its memory; a negative offset reaches the guard. */
  MemorySegment slice(long offset, long bytes) {
    return allocation.segment().asSlice(GUARD_BYTES + offset, bytes);
  }

  /** From now on, its own bytes may not change either. */
  synchronized void freeze() {
    if (frozen == null) {
      frozen = MemorySegment.ofArray(slice(0, length).toArray(JAVA_BYTE));
    }
  }

  void revoke() {
    region.close();
    freeze();
  }

  @Override
  public synchronized void close() {
    region.close();
    try (allocation) {
      guards().forEach(guard -> Payload.check(guard, GUARD_KEY, 0, "a region's guard"));
      Verdict.require(
          frozen == null || frozen.mismatch(slice(0, length)) < 0,
          "memory changed that nobody had a right to change");
    }
  }

  private List<MemorySegment> guards() {
    return List.of(slice(-GUARD_BYTES, GUARD_BYTES), slice(length, GUARD_BYTES));
  }
}
