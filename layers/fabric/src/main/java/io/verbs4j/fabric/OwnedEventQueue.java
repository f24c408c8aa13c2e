package io.verbs4j.fabric;

import io.verbs4j.Connection;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The event queue that applications read. */
final class OwnedEventQueue implements EventQueue {
  /** An event or an error. */
  private record Entry(Object source, Object content, @Nullable Reporter reporter) {
    boolean isStale() {
      // A closed listener's error is kept, since it says why the listener closed.
      return (source instanceof Connection connection && !connection.isOpen())
          || (source instanceof Listener listener
              && !listener.isOpen()
              && content instanceof Event);
    }
  }

  private final class Reporter implements Binding {
    private final Object user;

    Reporter(Object user) {
      this.user = user;
    }

    @Override
    public void report(Event event) {
      add(new Entry(event.source(), event, this));
    }

    @Override
    public void report(EventError error) {
      add(new Entry(error.source(), error, this));
    }

    @Override
    public void forget(Object source) {
      synchronized (lock) {
        entries.removeIf(entry -> entry.source.equals(source));
      }
    }

    @Override
    public void close() {
      synchronized (lock) {
        reporters.remove(this);
        entries.removeIf(entry -> entry.reporter == this);
      }
    }
  }

  private final Object lock = new Object();
  private final int capacity;
  private final Set<Flag> flags;
  private final Deque<Entry> entries = new ArrayDeque<>();
  private final Set<Reporter> reporters = new LinkedHashSet<>();
  private @Nullable ConnectionFeed connections;
  private @Nullable EventError overrun;
  private boolean closed;

  OwnedEventQueue(int capacity, Set<Flag> flags) {
    if (capacity < 1) {
      throw new IllegalArgumentException("the capacity must be at least 1, not " + capacity);
    }
    if (flags.contains(Flag.PEER)) {
      throw new IllegalArgumentException("only a peer provider opens a queue with the PEER flag");
    }
    this.capacity = capacity;
    this.flags = flags;
  }

  @Override
  public @Nullable Event read() throws PendingErrorException {
    return event(true);
  }

  @Override
  public @Nullable Event peek() throws PendingErrorException {
    return event(false);
  }

  @Override
  public @Nullable Event await(Duration timeout)
      throws PendingErrorException, InterruptedException {
    return await(timeout, true);
  }

  private @Nullable Event await(Duration timeout, boolean take)
      throws PendingErrorException, InterruptedException {
    if (flags.contains(Flag.NO_WAIT)) {
      throw new UnsupportedOperationException("the event queue was opened with NO_WAIT");
    }
    long start = System.nanoTime();
    long nanos = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
    synchronized (lock) {
      while (true) {
        Event event = event(take);
        long left = nanos - (System.nanoTime() - start);
        if (event != null || left <= 0) {
          return event;
        }
        TimeUnit.NANOSECONDS.timedWait(lock, left);
      }
    }
  }

  @Override
  public @Nullable Event awaitPeek(Duration timeout)
      throws PendingErrorException, InterruptedException {
    return await(timeout, false);
  }

  @Override
  public @Nullable EventError readError() {
    synchronized (lock) {
      EventError error = peekError();
      if (error != null) {
        entries.poll();
      }
      return error;
    }
  }

  @Override
  public @Nullable EventError peekError() {
    synchronized (lock) {
      return oldest() instanceof EventError error ? error : null;
    }
  }

  @Override
  public void write(Event event) {
    if (!flags.contains(Flag.WRITE)) {
      throw new UnsupportedOperationException("the event queue was opened without WRITE");
    }
    synchronized (lock) {
      checkOpen();
      add(new Entry(event.source(), event, null));
      if (overrun != null) {
        throw new IllegalStateException(overrun.cause().getMessage());
      }
    }
  }

  @Override
  public void bind(Listener listener) {
    listener.migrate(connectionChannel());
  }

  @Override
  public void bind(Connection connection) {
    connection.migrate(connectionChannel());
  }

  @Override
  public Binding bindReporter(Object user) {
    synchronized (lock) {
      checkOpen();
      Reporter reporter = new Reporter(user);
      reporters.add(reporter);
      return reporter;
    }
  }

  @Override
  public void close() {
    synchronized (lock) {
      if (!reporters.isEmpty()) {
        throw new IllegalStateException(
            "the event queue is still used by " + reporters.stream().map(r -> r.user).toList());
      }
      if (connections != null) {
        connections.close();
      }
      closed = true;
      entries.clear();
      lock.notifyAll();
    }
  }

  @Override
  public String toString() {
    return "the event queue";
  }

  /** Adds what a bound listener or connection reports, and tells whether it fitted. */
  boolean offer(Object source, Object eventOrError) {
    return add(new Entry(source, eventOrError, null));
  }

  private EventChannel connectionChannel() {
    synchronized (lock) {
      checkOpen();
      if (connections == null) {
        connections = new ConnectionFeed(this);
      }
      return connections.channel();
    }
  }

  private boolean add(Entry entry) {
    synchronized (lock) {
      if (closed
          || overrun != null
          || (entry.reporter != null && !reporters.contains(entry.reporter))) {
        return false;
      }
      if (entries.size() < capacity || entries.removeIf(Entry::isStale)) {
        entries.add(entry);
      } else {
        String problem = "the event queue has overrun its " + capacity + " entries";
        overrun = new EventError(this, null, new IOException(problem));
      }
      lock.notifyAll();
      return overrun == null;
    }
  }

  private @Nullable Event event(boolean take) throws PendingErrorException {
    synchronized (lock) {
      Object oldest = oldest();
      if (oldest instanceof EventError error) {
        throw new PendingErrorException(error);
      }
      if (take) {
        entries.poll();
      }
      return (Event) oldest;
    }
  }

  private @Nullable Object oldest() {
    checkOpen();
    while (!entries.isEmpty() && entries.getFirst().isStale()) {
      entries.removeFirst();
    }
    return entries.isEmpty() ? overrun : entries.getFirst().content;
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the event queue is closed");
    }
  }
}
