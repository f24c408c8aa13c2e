package io.verbs4j;

import io.verbs4j.connecting.SharedEvents;
import io.verbs4j.waiting.Readiness;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Collects the events of any number of connections and listeners, on any devices. Each event goes
 * to exactly one caller, and closing a connection or listener drops its unread ones.
 *
 * <p>Thread-safe. It cannot be closed while a connection or listener uses it.
 */
public final class EventChannel implements Waitable, AutoCloseable {
  final SharedEvents events = new SharedEvents();

  EventChannel() {}

  /**
   * Removes and returns the oldest event, or returns null at once if there is none. The caller
   * answers or closes an event's {@linkplain ConnectionEvent#request request}.
   */
  public @Nullable ConnectionEvent poll() {
    return events.mailbox().poll();
  }

  /**
   * As {@link #poll}, but waits for an event; null if none comes in time.
   *
   * @throws IllegalStateException if the channel is, or gets, closed
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public @Nullable ConnectionEvent await(Duration timeout) throws InterruptedException {
    return events.mailbox().await(timeout);
  }

  /**
   * Closes it. Closing twice is harmless.
   *
   * @throws IllegalStateException naming the users, if it is still in use; it then keeps working
   */
  @Override
  public void close() {
    List<Object> users = events.closeIfUnused();
    if (!users.isEmpty()) {
      throw new IllegalStateException("the event channel is still used by " + Resource.name(users));
    }
  }

  Readiness readiness() {
    return events.mailbox();
  }
}
