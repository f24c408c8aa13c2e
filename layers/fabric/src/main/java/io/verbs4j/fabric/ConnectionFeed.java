package io.verbs4j.fabric;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.support.Logs;
import io.verbs4j.support.Threads;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** Moves the connection manager's events into an event queue. */
final class ConnectionFeed {
  private final EventChannel channel = Rdma.newEventChannel();
  private final OwnedEventQueue queue;
  // The connections accepted here. Their CONNECTED event has no private data, which only the
  // connecting side gets.
  private final Set<Connection> accepted = Collections.newSetFromMap(new WeakHashMap<>());

  private @Nullable ConnectionEvent unpassed;

  ConnectionFeed(OwnedEventQueue queue) {
    this.queue = queue;
    System.Logger log = Logs.named("io.verbs4j.fabric");
    Threads.daemon(
            "verbs4j-fabric-events",
            () -> Threads.repeat(log, "cannot pass an event on", this::step))
        .start();
  }

  EventChannel channel() {
    return channel;
  }

  /** Closes the feed; throws while a listener or connection is still bound. */
  void close() {
    channel.close();
  }

  private boolean step() {
    try {
      if (unpassed == null) {
        unpassed = channel.await(Rdma.FOREVER);
      }
    } catch (InterruptedException _) {
      return true;
    } catch (IllegalStateException closed) {
      return false;
    }
    // The event is kept for another try only if passing it runs out of memory.
    ConnectionEvent event = unpassed;
    unpassed = null;
    try {
      if (event != null) {
        pass(event);
      }
    } catch (OutOfMemoryError e) {
      unpassed = event;
      throw e;
    }
    return true;
  }

  private void pass(ConnectionEvent event) {
    Connection connection = event.connection();
    Object context = connection.attachment();
    ConnectionRequest request = event.request();
    RdmaException failure = event.failure();
    Listener deprived = event.listener();
    if (request != null) {
      accepted.add(connection);
      Listener source = request.listener();
      Event entry =
          new Event(Event.Type.CONNECT_REQUEST, source, request, 0, request.privateData());
      if (!queue.offer(source, entry)) {
        request.close();
      }
    } else if (event.type() == ConnectionEvent.Type.ESTABLISHED) {
      byte[] data = accepted.remove(connection) ? new byte[0] : connection.privateData();
      queue.offer(connection, new Event(Event.Type.CONNECTED, connection, context, 0, data));
    } else if (event.type() == ConnectionEvent.Type.DISCONNECTED) {
      queue.offer(connection, new Event(Event.Type.SHUTDOWN, connection, context, 0));
    } else if (failure != null && deprived != null) {
      queue.offer(deprived, new EventError(deprived, null, failure));
    } else if (failure != null) {
      queue.offer(connection, new EventError(connection, context, failure));
    } else if (event.type() != ConnectionEvent.Type.TIMEWAIT_EXIT) {
      byte[] step = event.type().name().getBytes(UTF_8);
      queue.offer(
          connection, new Event(Event.Type.NOTIFY, connection, context, event.type().code(), step));
    }
  }
}
