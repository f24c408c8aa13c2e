package io.verbs4j.link.work;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;

/**
 * The reentrant lock of a {@link Worker}. Unlike a monitor it is released with a plain store, and a
 * thread that polls in a loop cannot starve the others.
 */
public final class WorkerLock implements AutoCloseable {
  private static final int SPINS = 200;
  private static final long PARK_NANOS = 20_000;
  private static final VarHandle OWNER;

  static {
    try {
      OWNER = MethodHandles.lookup().findVarHandle(WorkerLock.class, "owner", long.class);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("WorkerLock", e);
    }
  }

  private final Object queue = new Object();
  private volatile long owner;
  private volatile boolean contended;
  private int depth;

  WorkerLock() {}

  /** Takes the lock until {@link #close}. */
  public WorkerLock hold() {
    long caller = Thread.currentThread().threadId();
    if (contended || !OWNER.compareAndSet(this, 0L, caller)) {
      holdContended(caller, Long.MAX_VALUE);
    }
    return this;
  }

  /** Whether the caller holds the lock more than once. */
  public boolean isHeldTwice() {
    return depth > 0;
  }

  /** Takes the lock, unless its holder keeps it for long. */
  boolean tryHold() {
    return holdContended(Thread.currentThread().threadId(), SPINS + 4);
  }

  /** Whether another thread is waiting for the lock. */
  boolean isWanted() {
    return contended;
  }

  private boolean holdContended(long caller, long mostTries) {
    if (owner == caller) {
      depth++;
      return true;
    }
    synchronized (queue) {
      contended = true;
      long tries = 0;
      for (; tries < mostTries && (owner != 0 || !OWNER.compareAndSet(this, 0L, caller)); tries++) {
        if (tries < SPINS) {
          Thread.onSpinWait();
        } else {
          LockSupport.parkNanos(PARK_NANOS);
        }
      }
      contended = false;
      return tries < mostTries;
    }
  }

  @Override
  public void close() {
    if (depth > 0) {
      depth--;
    } else {
      OWNER.setRelease(this, 0L);
    }
  }
}
