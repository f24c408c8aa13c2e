package io.verbs4j;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;

/** Something that a device owns and that others may use, so that closing it can be refused. */
abstract class Resource implements AutoCloseable {
  /** The kinds, in the order in which a device closes them. */
  enum Kind {
    LISTENER,
    CONNECTION,
    QUEUE_PAIR,
    MEMORY_WINDOW,
    ADDRESS_HANDLE,
    SHARED_RECEIVE_QUEUE,
    BUFFER_POOL,
    MEMORY_REGION,
    COMPLETION_QUEUE,
    COMPLETION_CHANNEL,
    PROTECTION_DOMAIN
  }

  private static final int USERS_NAMED = 5;

  final Device device;
  final Kind kind;
  private final long serial;
  private final Set<Resource> users = new LinkedHashSet<>(0);
  private final List<Resource> used = new ArrayList<>(0);
  private volatile boolean closed;

  /** Needs the control lock. */
  Resource(Device device, Kind kind) {
    this.device = device;
    this.kind = kind;
    serial = device.nextSerial();
  }

  /** The device that it belongs to. */
  public Device device() {
    return device;
  }

  /** Whether it has not been closed. */
  public boolean isOpen() {
    return !closed;
  }

  /**
   * Closes it. Closing twice is harmless.
   *
   * @throws IllegalStateException naming the users, if it is still in use; it then keeps working
   */
  @Override
  public void close() {
    if (!closed) {
      beforeClose();
    }
    synchronized (device.control) {
      if (closed) {
        return;
      }
      refuseIfUsed();
      release();
      closed = true;
      stopUsing();
      device.forget(this);
    }
    device.closeIfAbandoned();
  }

  /** Does any slow part of closing that needs no lock. The close may yet be refused. */
  void beforeClose() {}

  /** Frees what it holds, with the control lock held. If this throws, it stays open. */
  abstract void release();

  /** Refuses further use from now on, without waiting for {@link #release} to end. */
  final void markClosed() {
    closed = true;
  }

  final void use(Resource other) {
    if (other.users.add(this)) {
      used.add(other);
      other.usersChanged(this, 1);
    }
  }

  final void stopUsing() {
    // Allocates nothing, since a close that has got this far is not repeated.
    while (!used.isEmpty()) {
      Resource other = used.removeLast();
      other.users.remove(this);
      other.usersChanged(this, -1);
    }
  }

  /** Called with 1 when something starts to use this resource, and with -1 when it stops. */
  void usersChanged(Resource user, int change) {}

  final Set<Resource> users() {
    return users;
  }

  void refuseIfUsed() {
    if (!users.isEmpty()) {
      throw new IllegalStateException(this + " is still used by " + name(users));
    }
  }

  static String name(Collection<?> users) {
    String first =
        users.stream().limit(USERS_NAMED).map(String::valueOf).collect(Collectors.joining(", "));
    int more = users.size() - USERS_NAMED;
    return more > 0 ? first + " and " + more + " more" : first;
  }

  final void checkOpen() {
    if (closed) {
      throw new IllegalStateException(this + " is closed");
    }
  }

  final void checkUsableOn(Device expected) {
    checkOpen();
    if (device != expected) {
      throw new IllegalArgumentException(this + " belongs to another device handle");
    }
  }

  @Override
  public String toString() {
    return kind.name().toLowerCase(Locale.ROOT).replace('_', ' ') + " " + serial;
  }
}
