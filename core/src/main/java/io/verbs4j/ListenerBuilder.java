package io.verbs4j;

import io.verbs4j.devices.DeferredStartup;
import io.verbs4j.devices.DeviceSearch;
import io.verbs4j.values.Checks;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Builds a {@link Listener}. For one thread. */
public final class ListenerBuilder {
  // A port that is free on the first device may be taken on another.
  private static final int TRIES_FOR_A_FREE_PORT = 8;

  private final InetSocketAddress address;
  private DeviceOptions options = DeviceOptions.DEFAULT;
  private List<Device> handles = List.of();
  private @Nullable PortSpace space;
  private @Nullable EventChannel channel;
  private int backlog = 1024;
  private int lastPort;

  ListenerBuilder(InetSocketAddress address) {
    this.address = address;
  }

  /** Has the listener open the devices that these options allow. */
  public ListenerBuilder devices(DeviceOptions value) {
    options = Objects.requireNonNull(value);
    return this;
  }

  /** Listens on the caller's own handles, and opens none. */
  public ListenerBuilder on(Device... devices) {
    handles = List.of(devices);
    return this;
  }

  /** Sets the port space, in place of the one in the device options. */
  public ListenerBuilder portSpace(PortSpace value) {
    space = Objects.requireNonNull(value);
    return this;
  }

  /**
   * Sets how many requests may be unanswered, 1024 unless set. Further ones are refused.
   *
   * @throws IllegalArgumentException if it is not from 1 to 2^20
   */
  public ListenerBuilder backlog(int requests) {
    backlog = Checks.inRange("the backlog", requests, 1, 1 << 20);
    return this;
  }

  /**
   * Makes the listener take the first free port from the address's port to this one, for a
   * firewall. Listeners that search at the same time never get the same port.
   *
   * @throws IllegalArgumentException if the address has port 0, or a higher port than this
   */
  public ListenerBuilder lastPort(int port) {
    if (address.getPort() == 0) {
      throw new IllegalArgumentException("a range of ports cannot start at 0");
    }
    lastPort = Checks.inRange("the last port", port, address.getPort(), 65_535);
    return this;
  }

  /** Sends requests, and the events of their connections, to a channel. */
  public ListenerBuilder events(EventChannel value) {
    channel = Objects.requireNonNull(value);
    return this;
  }

  /**
   * Starts to listen.
   *
   * @throws RdmaException if no device can bind the address; suppressed exceptions say why for each
   */
  public Listener listen() throws RdmaException {
    // Finishes start-up now, since from here on peers can use up the process's descriptors.
    DeferredStartup.finish();
    DeviceOptions chosen = space == null ? options : options.withPortSpace(space);
    if (lastPort > 0) {
      return search(chosen);
    }
    for (int tries = 1; ; tries++) {
      Listener listener = bind(address.getPort(), chosen);
      if (address.getPort() != 0 || tries == TRIES_FOR_A_FREE_PORT || !listener.clashed) {
        return checked(listener);
      }
      listener.close();
    }
  }

  private Listener search(DeviceOptions chosen) throws RdmaException {
    int clashes = 0;
    for (int port = address.getPort();
        port <= lastPort && clashes < TRIES_FOR_A_FREE_PORT;
        port++) {
      Listener listener = bind(port, chosen);
      if (!listener.taken && !listener.clashed) {
        return checked(listener);
      }
      listener.close();
      clashes += listener.clashed ? 1 : 0;
    }
    // A later device may refuse every port, as roce does while another process has its UDP port.
    for (int port = address.getPort(); ; port++) {
      Listener listener = bind(port, chosen);
      if (!listener.taken) {
        return checked(listener);
      }
      listener.close();
      if (port == lastPort) {
        throw listener.failure(
            "the ports " + address.getPort() + " to " + lastPort + " are all in use: ");
      }
    }
  }

  private Listener bind(int port, DeviceOptions chosen) {
    InetSocketAddress at = new InetSocketAddress(address.getAddress(), port);
    Listener listener = new Listener(at, chosen.portSpace(), backlog);
    try {
      listener.migrate(channel);
      bindAll(listener, chosen);
      return listener;
    } catch (RuntimeException e) {
      listener.close();
      throw e;
    }
  }

  private void bindAll(Listener listener, DeviceOptions chosen) {
    for (int i = 0; i < handles.size() && !givesWay(listener); i++) {
      listener.bind(handles.get(i), false);
    }
    if (handles.isEmpty()) {
      DeviceSearch search = chosen.search(null).forListener(address);
      for (Device device; !givesWay(listener) && (device = search.openNext()) != null; ) {
        listener.bind(device, true);
      }
      listener.unbound.addAll(search.passedOver());
    }
  }

  /**
   * Whether to move on to the next port. In a search the first device decides who gets a port, or
   * two listeners could each get it on some of the devices.
   */
  private boolean givesWay(Listener listener) {
    return lastPort > 0 && listener.taken;
  }

  private static Listener checked(Listener listener) throws RdmaException {
    if (listener.devices().isEmpty()) {
      listener.close();
      throw listener.failure();
    }
    return listener;
  }
}
