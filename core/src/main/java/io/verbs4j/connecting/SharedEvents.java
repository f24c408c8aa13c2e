package io.verbs4j.connecting;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.EventChannel;
import io.verbs4j.waiting.Mailbox;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The events on an {@link EventChannel}, and the connections and listeners that send them. */
public final class SharedEvents {
  private final Mailbox<ConnectionEvent> mailbox = new Mailbox<>("the event channel");
  private final Set<Object> users = new LinkedHashSet<>();

  public Mailbox<ConnectionEvent> mailbox() {
    return mailbox;
  }

  /** Closes the channel unless it is in use, and returns its users. */
  public synchronized List<Object> closeIfUnused() {
    if (users.isEmpty()) {
      mailbox.close();
    }
    return List.copyOf(users);
  }

  synchronized void add(Object user) {
    if (mailbox.isClosed()) {
      throw new IllegalStateException("the event channel is closed");
    }
    users.add(user);
  }

  synchronized void remove(Object user) {
    users.remove(user);
  }
}
