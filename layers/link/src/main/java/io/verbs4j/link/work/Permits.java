package io.verbs4j.link.work;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * A semaphore for one kind of a worker's work, such as sending. A thread keeps its permit while it
 * waits without the worker's lock. The other threads queue here, so that completions do not wake
 * them all. Every method needs the lock.
 */
public final class Permits {
  private final WorkerLock lock;
  private final Semaphore handedOn = new Semaphore(0);
  // The free permits. Below zero, it counts the waiting threads that have not been handed one.
  private int free;

  /** Permits for this many threads. */
  public Permits(Worker worker, int threads) {
    lock = worker.lock;
    free = threads;
  }

  /** Takes a permit if one is free. */
  public boolean tryTake() {
    boolean taken = free > 0;
    free -= taken ? 1 : 0;
    return taken;
  }

  /**
   * After {@link #tryTake} has failed: waits for a permit without the lock. Returns false if none
   * comes in time.
   */
  public boolean await(long nanos) throws InterruptedException {
    boolean taken = false;
    free--;
    lock.close();
    try {
      taken = handedOn.tryAcquire(nanos, TimeUnit.NANOSECONDS);
      return taken;
    } finally {
      lock.hold();
      if (!taken && free++ >= 0) {
        // Every waiter, this one included, had been handed a permit, so one is left over.
        handedOn.acquireUninterruptibly();
      }
    }
  }

  /** Gives the caller's permit back. */
  public void giveBack() {
    if (free++ < 0) {
      handedOn.release();
    }
  }
}
