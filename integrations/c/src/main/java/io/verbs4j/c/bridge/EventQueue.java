package io.verbs4j.c.bridge;

import io.verbs4j.linux.Bell;
import io.verbs4j.linux.ErrnoException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Unread events, and a descriptor that is readable while there are any. Needs the lock. */
public final class EventQueue<T> implements AutoCloseable {
  private final Deque<T> events = new ArrayDeque<>();
  private final Bell programs;
  private final Bell ours;
  private boolean closed;

  public EventQueue() throws ErrnoException {
    List<Bell> ends = Bell.pair();
    programs = ends.getFirst();
    ours = ends.getLast();
  }

  public int descriptor() {
    return programs.descriptor();
  }

  /**
   * Adds an event. The bell rings for every event, so that an edge-triggered epoll reports each.
   */
  public void add(T event) {
    if (!closed) {
      events.add(event);
      ours.ring();
    }
  }

  public @Nullable T poll() {
    T event = events.poll();
    if (event != null && events.isEmpty()) {
      silence();
    }
    return event;
  }

  /** The result for a call that found no event, which makes the C part wait on the descriptor. */
  public long await() {
    return closed ? Results.AWAIT_FOR_EVER : Results.await(descriptor());
  }

  /** Removes and returns the events that match. */
  public List<T> extract(Predicate<T> matches) {
    List<T> found = events.stream().filter(matches).toList();
    if (events.removeIf(matches) && events.isEmpty()) {
      silence();
    }
    return found;
  }

  @Override
  public void close() {
    closed = true;
    events.clear();
    ours.close();
    programs.close();
  }

  private void silence() {
    while (programs.silence() > 0) {
      // One call drains only a few hundred rings.
    }
  }
}
