package io.verbs4j.link.work;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Lets only so many threads at a time at one kind of a worker's work, also while they wait without
 * its lock. The others queue here, where no event wakes them. Needs the lock.
 */
public final class Turn {
  private final WorkerLock lock;
  private final Semaphore handedOn = new Semaphore(0);
  // Below zero, how many threads wait and have not been handed a turn.
  private int free;

  /** Turns for so many threads. */
  public Turn(Worker worker, int threads) {
    lock = worker.lock;
    free = threads;
  }

  /** Takes a turn if one is free. */
  public boolean tryTake() {
    boolean taken = free > 0;
    free -= taken ? 1 : 0;
    return taken;
  }

  /** Once {@link #tryTake} has failed: waits for a turn without the lock; false if none comes. */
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
        // Every waiter had been handed a turn, so one is left over.
        handedOn.acquireUninterruptibly();
      }
    }
  }

  /** Ends the caller's turn. */
  public void giveBack() {
    if (free++ < 0) {
      handedOn.release();
    }
  }
}
