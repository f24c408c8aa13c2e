package io.verbs4j.waiting;

import io.verbs4j.spi.Wakeable;

/** A condition that becomes true once and stays so, and can be waited for. */
public final class Latch extends Readiness {
  private final Watchers watchers = new Watchers();
  private boolean reached;
  private boolean closed;

  public synchronized void reach() {
    reached = true;
    watchers.signalAll();
  }

  public synchronized void close() {
    closed = true;
    reach();
  }

  /** Returns false if the deadline passes first. */
  public boolean await(long deadline) throws InterruptedException {
    while (!isReady()) {
      if (!sleep(deadline)) {
        return false;
      }
    }
    return true;
  }

  @Override
  public synchronized boolean isReady() {
    return reached;
  }

  @Override
  public synchronized boolean isClosed() {
    return closed;
  }

  @Override
  public synchronized boolean watch(Wakeable watcher) {
    if (!reached) {
      watchers.add(watcher);
    }
    return !reached;
  }

  @Override
  public synchronized void unwatch(Wakeable watcher) {
    watchers.remove(watcher);
  }
}
