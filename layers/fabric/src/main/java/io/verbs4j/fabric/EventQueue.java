package io.verbs4j.fabric;

import io.verbs4j.Connection;
import io.verbs4j.Listener;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One queue for connection, join and application events, oldest first. Thread-safe.
 *
 * <p>When an entry does not fit, the queue has overrun for good: the entries that did fit can be
 * read, and then there is always an error. Closing a source removes its entries. Reading from or
 * writing to a closed queue throws {@link IllegalStateException}.
 */
public interface EventQueue extends AutoCloseable {
  /** How a queue is opened. */
  enum Flag {
    /** The application may {@link EventQueue#write}. */
    WRITE,
    /** Nobody will {@link EventQueue#await}. */
    NO_WAIT,
    /** The queue is a peer provider's, and stands for its owner's. */
    PEER
  }

  /** The right of an endpoint or provider to add entries. It keeps the queue open. */
  interface Binding extends AutoCloseable {
    /** Adds an event, without waiting. If the queue is full, it overruns. */
    void report(Event event);

    /** Adds an error, without waiting. If the queue is full, it overruns. */
    void report(EventError error);

    /** Removes the unread entries of one source. */
    void forget(Object source);

    /** Removes the unread entries that this binding added, and allows the queue to close. */
    @Override
    void close();
  }

  /**
   * Opens a queue that holds this many entries. The caller must close it.
   *
   * @throws IllegalArgumentException if the capacity is below 1, or with {@link Flag#PEER}
   */
  static EventQueue open(int capacity, Flag... flags) {
    return new OwnedEventQueue(capacity, Set.copyOf(List.of(flags)));
  }

  /**
   * Takes the oldest event, or returns null. It never blocks.
   *
   * @throws PendingErrorException if the oldest entry is an error
   */
  @Nullable Event read() throws PendingErrorException;

  /** As {@link #read}, but leaves the event in the queue. */
  @Nullable Event peek() throws PendingErrorException;

  /**
   * As {@link #read}, waiting for an entry; null if none comes in time.
   *
   * @throws IllegalStateException if the queue is, or gets, closed
   * @throws UnsupportedOperationException with {@link Flag#NO_WAIT}
   */
  @Nullable Event await(Duration timeout) throws PendingErrorException, InterruptedException;

  /** As {@link #await}, but leaves the event in the queue. */
  @Nullable Event awaitPeek(Duration timeout) throws PendingErrorException, InterruptedException;

  /** Takes the oldest entry if it is an error; otherwise returns null. */
  @Nullable EventError readError();

  /** As {@link #readError}, but leaves the error in the queue. */
  @Nullable EventError peekError();

  /**
   * Adds an event of the application's, and wakes the waiting threads.
   *
   * @throws IllegalStateException if the queue has overrun, or does so now
   * @throws UnsupportedOperationException without {@link Flag#WRITE}
   */
  void write(Event event);

  /**
   * Routes a listener's requests, and the events of their connections, to this queue until they
   * close. The queue cannot close before they do.
   */
  void bind(Listener listener);

  /**
   * Routes a connection's events to this queue until the connection closes. Resolve its address
   * first. The queue cannot close before the connection does.
   */
  void bind(Connection connection);

  /**
   * Returns a binding through which entries can be added. Until the caller closes the binding,
   * {@link #close} throws with a message that names {@code user}.
   */
  Binding bindReporter(Object user);

  /**
   * Closes the queue and discards its entries. Closing twice is harmless.
   *
   * @throws IllegalStateException naming what is still bound; the queue then keeps working
   */
  @Override
  void close();
}
