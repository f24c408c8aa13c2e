package io.verbs4j.waiting;

import io.verbs4j.spi.Wakeable;
import java.time.Duration;
import java.util.LinkedList;
import java.util.List;
import java.util.Queue;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A queue of events that can be waited for. Its monitor may be taken under any other lock. */
public final class Mailbox<E> extends Readiness {
  private final String owner;

  // An ArrayDeque that cannot grow, because the heap is full, loses all that it holds.
  @SuppressWarnings("JdkObsolete")
  private final Queue<E> events = new LinkedList<>();

  private final Watchers watchers = new Watchers();
  private boolean closed;
  private @Nullable Exception cause;

  public Mailbox(String owner) {
    this.owner = owner;
  }

  public synchronized void add(E event) {
    if (!closed) {
      events.add(event);
      watchers.signalAll();
    }
  }

  public synchronized int size() {
    return events.size();
  }

  public synchronized @Nullable E poll() {
    if (closed) {
      throw new IllegalStateException(
          cause == null ? owner + " is closed" : cause.getMessage(), cause);
    }
    return events.poll();
  }

  public @Nullable E await(Duration timeout) throws InterruptedException {
    long deadline = Deadline.after(timeout);
    E event = poll();
    while (event == null && sleep(deadline)) {
      event = poll();
    }
    return event;
  }

  /** Takes out the events that match, and returns them in order. */
  public synchronized List<E> extract(Predicate<E> matches) {
    List<E> taken = events.stream().filter(matches).toList();
    events.removeIf(matches);
    return taken;
  }

  /** Sets what a reader is told once the mailbox is closed; null for a plain close. */
  public synchronized void setCause(@Nullable Exception why) {
    cause = why;
  }

  public synchronized void close() {
    closed = true;
    events.clear();
    watchers.signalAll();
  }

  @Override
  public synchronized boolean isReady() {
    return closed || !events.isEmpty();
  }

  @Override
  public synchronized boolean isClosed() {
    return closed;
  }

  @Override
  public synchronized boolean watch(Wakeable watcher) {
    if (isReady()) {
      return false;
    }
    watchers.add(watcher);
    return true;
  }

  @Override
  public synchronized void unwatch(Wakeable watcher) {
    watchers.remove(watcher);
  }
}
