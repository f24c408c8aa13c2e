package io.verbs4j.waiting;

import io.verbs4j.spi.Wakeable;
import java.util.ArrayList;
import java.util.List;

/** The threads and wait sets that wait for one {@link Readiness}. Guarded by their owner's lock. */
public final class Watchers {
  private final List<Wakeable> waiting = new ArrayList<>(2);

  public boolean isEmpty() {
    return waiting.isEmpty();
  }

  public void add(Wakeable watcher) {
    waiting.add(watcher);
  }

  public void remove(Wakeable watcher) {
    waiting.remove(watcher);
  }

  public void signalAll() {
    while (!waiting.isEmpty()) {
      waiting.removeLast().wake();
    }
  }
}
