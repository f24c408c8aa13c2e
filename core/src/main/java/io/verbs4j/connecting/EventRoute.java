package io.verbs4j.connecting;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.DatagramPeer;
import io.verbs4j.Listener;
import io.verbs4j.RdmaException;
import io.verbs4j.waiting.Mailbox;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Routes the events of one connection or listener to its event channel, or keeps them if it has
 * none.
 */
public final class EventRoute {
  private record Event(
      @Nullable EventRoute route,
      Type type,
      Connection connection,
      @Nullable ConnectionRequest request,
      @Nullable RdmaException failure,
      @Nullable DatagramPeer group,
      @Nullable Listener listener)
      implements ConnectionEvent {
    @Override
    public String toString() {
      return type + " on " + connection + (failure == null ? "" : ": " + failure.getMessage());
    }
  }

  private final Mailbox<ConnectionEvent> own;
  private final Object owner;
  private @Nullable SharedEvents channel;

  public EventRoute(Object owner, String name) {
    this.owner = owner;
    own = new Mailbox<>(name);
  }

  /** The mailbox that holds the events while there is no channel. It closes with the route. */
  public Mailbox<ConnectionEvent> own() {
    return own;
  }

  public synchronized @Nullable SharedEvents channel() {
    return channel;
  }

  void post(
      ConnectionEvent.Type type,
      Connection connection,
      @Nullable RdmaException failure,
      @Nullable DatagramPeer group) {
    add(new Event(this, type, connection, null, failure, group, null));
  }

  public void post(ConnectionRequest request) {
    add(
        new Event(
            this,
            ConnectionEvent.Type.CONNECT_REQUEST,
            request.connection(),
            request,
            null,
            null,
            null));
  }

  /** Tells a channel that a listener has lost a device. The event outlasts the listener. */
  public static void postRemoval(
      SharedEvents to, Listener from, Connection closed, RdmaException cause) {
    to.mailbox()
        .add(new Event(null, ConnectionEvent.Type.DEVICE_REMOVAL, closed, null, cause, null, from));
  }

  /** Moves to another channel, or to none, taking the unread events along. */
  public synchronized void migrate(@Nullable SharedEvents target) {
    if (own.isClosed()) {
      throw new IllegalStateException(owner + " is closed");
    }
    if (target == channel) {
      return;
    }
    if (target != null) {
      target.add(owner);
    }
    List<ConnectionEvent> unread = extract(event -> true);
    if (channel != null) {
      channel.remove(owner);
    }
    channel = target;
    unread.forEach(this::add);
  }

  /** Takes out the unread events that match. */
  public synchronized List<ConnectionEvent> extract(Predicate<ConnectionEvent> matches) {
    return mailbox().extract(event -> ((Event) event).route == this && matches.test(event));
  }

  /** Closes the route, and returns the events that nobody read. */
  public synchronized List<ConnectionEvent> close() {
    List<ConnectionEvent> unread = extract(event -> true);
    if (channel != null) {
      channel.remove(owner);
      channel = null;
    }
    own.close();
    return unread;
  }

  private synchronized void add(ConnectionEvent event) {
    mailbox().add(event);
  }

  private Mailbox<ConnectionEvent> mailbox() {
    return channel != null ? channel.mailbox() : own;
  }
}
