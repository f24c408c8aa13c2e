package io.verbs4j.soft;

import io.verbs4j.Access;
import io.verbs4j.spi.Opcodes;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * A peer's way into this host's memory, through one queue pair. Each call checks the key, domain,
 * right and range anew, and on refusing leaves the reason in {@link #refusal}. Memory is then
 * unchanged, unless it went away in mid-copy.
 */
public final class RemoteAccess {
  private static final int WRITE = Access.REMOTE_WRITE.code();
  private static final int READ = Access.REMOTE_READ.code();
  private static final int ATOMIC = Access.REMOTE_ATOMIC.code();

  /** Why an access was refused. */
  public enum Refusal {
    /** No region or bound window has the key, or its memory is gone. */
    UNKNOWN_KEY,
    /** The key belongs to another domain, or is bound to another queue pair. */
    FOREIGN_KEY,
    /** The key lacks the right. */
    MISSING_RIGHT,
    /** The range is not all within the key's. */
    OUT_OF_BOUNDS,
    /** The word of an atomic is not on an 8-byte boundary. */
    MISALIGNED
  }

  private enum Action {
    CHECK,
    STORE,
    LOAD,
    ADD,
    SWAP
  }

  private final Endpoint endpoint;
  private final SoftDomain domain;
  private Refusal refusal = Refusal.UNKNOWN_KEY;
  private long operand;
  private long update;
  private long oldValue;
  private boolean used;
  private long bytesRead;
  private long bytesWritten;

  RemoteAccess(Endpoint endpoint, SoftDomain domain) {
    this.endpoint = endpoint;
    this.domain = domain;
  }

  /** The {@link Access#code} that one of {@link Opcodes} needs at its target; 0 for a send. */
  public static int rightFor(int opcode) {
    return switch (opcode) {
      case Opcodes.WRITE, Opcodes.WRITE_WITH_IMMEDIATE -> WRITE;
      case Opcodes.READ -> READ;
      case Opcodes.COMPARE_AND_SWAP, Opcodes.FETCH_AND_ADD -> ATOMIC;
      default -> 0;
    };
  }

  /** Why the last refused call returned false. */
  public Refusal refusal() {
    return refusal;
  }

  /** What the word held before the last atomic. */
  public long oldValue() {
    return oldValue;
  }

  /** The region of this domain that has the key; null for a window's key too. */
  public @Nullable Region region(int key) {
    return domain.named(key) instanceof Region region
            && region.remoteKey() == key
            && region.domain == domain
        ? region
        : null;
  }

  /** Whether the key grants the right to the whole range. Any key grants an empty one. */
  public boolean allows(int key, long address, long length, int right) {
    return length == 0 || access(Action.CHECK, key, address, length, right, MemorySegment.NULL, 0);
  }

  /** Stores the peer's bytes. */
  public boolean write(int key, long address, MemorySegment from, long fromOffset, int length) {
    boolean done =
        length == 0 || access(Action.STORE, key, address, length, WRITE, from, fromOffset);
    bytesWritten += done ? length : 0;
    return done;
  }

  /** Loads bytes for the peer. */
  public boolean read(int key, long address, MemorySegment to, long toOffset, int length) {
    boolean done = length == 0 || access(Action.LOAD, key, address, length, READ, to, toOffset);
    bytesRead += done ? length : 0;
    return done;
  }

  /** Runs either atomic, with the operands that {@link Opcodes} describes. */
  public boolean atomic(int opcode, int key, long address, long first, long second) {
    if ((address & 7) != 0) {
      return refuse(Refusal.MISALIGNED);
    }
    operand = first;
    update = second;
    Action action = opcode == Opcodes.FETCH_AND_ADD ? Action.ADD : Action.SWAP;
    return access(action, key, address, Long.BYTES, ATOMIC, MemorySegment.NULL, 0);
  }

  /** Unbinds a type 2 window that this queue pair bound. */
  public boolean invalidate(int key) {
    Window window = domain.window(key);
    return (window != null && window.invalidate(endpoint, key)) || refuse(Refusal.UNKNOWN_KEY);
  }

  long bytesRead() {
    return bytesRead;
  }

  long bytesWritten() {
    return bytesWritten;
  }

  /** Whether the peer has reached for memory since the last call. */
  boolean takeUsed() {
    boolean was = used;
    used = false;
    return was;
  }

  private boolean access(
      Action action,
      int key,
      long address,
      long length,
      int right,
      MemorySegment other,
      long otherOffset) {
    used = true;
    Keyed named = domain.named(key);
    if (named instanceof Region region && region.remoteKey() == key) {
      long offset = address - region.address();
      return permits(
              region.domain == domain,
              region.grants(right),
              Region.within(offset, length, region.length()))
          && perform(action, region, offset, length, other, otherOffset);
    }
    if (named instanceof Window window) {
      synchronized (window) {
        Region region = window.region;
        if (region != null && window.key == key) {
          long offset = address - window.address;
          boolean ours = window.domain == domain && window.isOpenTo(endpoint);
          return permits(
                  ours, (window.rights & right) != 0, Region.within(offset, length, window.length))
              && perform(action, region, window.startInRegion + offset, length, other, otherOffset);
        }
      }
    }
    return refuse(Refusal.UNKNOWN_KEY);
  }

  private boolean permits(boolean ours, boolean granted, boolean inBounds) {
    if (!ours) {
      return refuse(Refusal.FOREIGN_KEY);
    }
    return granted ? inBounds || refuse(Refusal.OUT_OF_BOUNDS) : refuse(Refusal.MISSING_RIGHT);
  }

  private boolean perform(
      Action action,
      Region region,
      long offset,
      long length,
      MemorySegment other,
      long otherOffset) {
    if (action == Action.ADD || action == Action.SWAP) {
      return update(action, region, offset);
    }
    // A program may watch for one write and then use the earlier ones, or a peer read a flag and
    // then the data that it guards. x86 keeps those in order by itself, and there these fences cost
    // nothing.
    if (action == Action.STORE) {
      VarHandle.releaseFence();
    } else if (action == Action.LOAD) {
      VarHandle.acquireFence();
    }
    boolean alive =
        action == Action.CHECK
            ? region.segment.scope().isAlive()
            : region.copy(offset, other, otherOffset, length, action == Action.STORE);
    return alive || refuse(Refusal.UNKNOWN_KEY);
  }

  private boolean update(Action action, Region region, long offset) {
    if (((region.segment.address() + offset) & 7) != 0) {
      return refuse(Refusal.MISALIGNED);
    }
    try {
      oldValue = Atomics.run(region, offset, action == Action.ADD, operand, update);
      return true;
    } catch (IllegalStateException | InternalError | OutOfMemoryError gone) {
      return refuse(Refusal.UNKNOWN_KEY);
    }
  }

  private boolean refuse(Refusal reason) {
    refusal = reason;
    return false;
  }
}
