package io.verbs4j;

import io.verbs4j.devices.DeviceSearch;
import io.verbs4j.devices.LateStart;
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

  /** Sets how many requests may be unanswered, 1024 unless set. Further ones are refused. */
  public ListenerBuilder backlog(int requests) {
    backlog = Checks.inRange("the backlog", requests, 1, 1 << 20);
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
   * @throws RdmaException if no device can bind the address, saying why for each
   */
  public Listener listen() throws RdmaException {
    // Peers can use up a server's descriptors at any time from now on.
    LateStart.finish();
    DeviceOptions chosen = space == null ? options : options.withPortSpace(space);
    for (int tries = 1; ; tries++) {
      boolean mayRetry = address.getPort() == 0 && tries < TRIES_FOR_A_FREE_PORT;
      Listener listener = new Listener(address, chosen.portSpace(), backlog);
      try {
        listener.migrate(channel);
        bindAll(listener, chosen);
        if (!mayRetry || !listener.clashed) {
          listener.checkBound();
          return listener;
        }
        listener.close();
      } catch (RdmaException | RuntimeException e) {
        listener.close();
        throw e;
      }
    }
  }

  private void bindAll(Listener listener, DeviceOptions chosen) {
    handles.forEach(device -> listener.bind(device, false));
    if (handles.isEmpty()) {
      DeviceSearch search = chosen.search(null);
      for (Device device = search.openNext(); device != null; device = search.openNext()) {
        listener.bind(device, true);
      }
      listener.unbound.addAll(search.passedOver());
    }
  }
}
