package io.verbs4j;

import io.verbs4j.connecting.EventRoute;
import io.verbs4j.connecting.Handshake;
import io.verbs4j.connecting.SharedEvents;
import io.verbs4j.devices.PassedOver;
import io.verbs4j.spi.AcceptingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.Logs;
import io.verbs4j.values.Checks;
import io.verbs4j.waiting.Mailbox;
import io.verbs4j.waiting.Readiness;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Holds one port on one or more devices, and hands out the requests that arrive.
 *
 * <p>Thread-safe. Closing it rejects the requests that nobody has taken, and leaves connections
 * alone. A device that the listener opened closes when the listener and all that was made from that
 * device are closed; the last of those calls may wait and throw as {@link Device#close} does.
 *
 * <p>When a device is removed, the listener goes on with the others. It sends {@code
 * DEVICE_REMOVAL} to its event channel, or else logs a warning. With its last device it stops being
 * open, and waits for a request end with the cause. Close it all the same.
 */
public final class Listener implements Waitable, AutoCloseable {
  /** The listener's port on one device. */
  private final class Binding extends Resource implements ListenerSink {
    final ListenerDriver driver;
    private @Nullable RdmaException loss;

    Binding(Device device) throws RdmaException {
      super(device, Kind.LISTENER);
      if (space.isDatagram()) {
        Checks.supported(device.info(), Feature.UNRELIABLE_DATAGRAM);
      }
      driver = device.newListenerDriver(address, space, backlog, this);
      // Added under the control lock, so that the device's removal cannot be reported before the
      // binding is listed.
      bindings.add(this);
    }

    @Override
    public @Nullable ConnectionSink requested(AcceptingDriver peer, PeerOffer offer) {
      return Listener.this.requested(device, peer, offer);
    }

    @Override
    public void lost(RdmaException cause) {
      RdmaException failure =
          new RdmaException(
              cause.reason(),
              "the " + Listener.this + " lost a device: " + cause.getMessage(),
              null,
              cause);

      unbound.add(device.info().name() + ": " + cause.getMessage());
      SharedEvents channel = events.channel();
      loss = failure;
      close();
      if (channel != null) {
        EventRoute.postRemoval(channel, Listener.this, Connection.closed(device, space), failure);
      } else {
        LOG.log(System.Logger.Level.WARNING, failure.getMessage());
      }
    }

    @Override
    void release() {
      driver.close();
      bindings.remove(this);
      events
          .extract(event -> event.connection().device == device)
          .forEach(event -> event.connection().close());
      if (bindings.isEmpty()) {
        events.own().setCause(loss);
        events.close();
      }
    }
  }

  /** Counts the requests that have not been answered. */
  private final class Requests implements Handshake.Backlog {
    @Override
    public void leave() {
      unanswered.decrementAndGet();
    }

    @Override
    public void withdraw(Connection request) {
      if (!events.extract(event -> event.connection() == request).isEmpty()) {
        request.close();
      }
    }
  }

  private static final System.Logger LOG = Logs.named("io.verbs4j");

  final PortSpace space;
  final Handshake.Backlog requests = new Requests();
  final EventRoute events = new EventRoute(this, "the listener");
  final List<String> unbound = new CopyOnWriteArrayList<>();
  // Whether the port was in use on the first device, and whether it was on a later one.
  boolean taken;
  boolean clashed;
  private final int backlog;
  private final AtomicInteger unanswered = new AtomicInteger();
  private final List<Binding> bindings = new CopyOnWriteArrayList<>();
  private final List<Device> ownDevices = new ArrayList<>();

  private InetSocketAddress address;
  private @Nullable RdmaException bindFailure;
  private @Nullable String failedProvider;

  Listener(InetSocketAddress address, PortSpace space, int backlog) {
    this.address = address;
    this.space = space;
    this.backlog = backlog;
  }

  /** Its address, with the port that was bound. */
  public InetSocketAddress address() {
    return address;
  }

  /** The devices that it listens on. */
  public List<Device> devices() {
    return bindings.stream().map(binding -> binding.device).toList();
  }

  /** A line for each provider or device that it does not listen on, with the reason. */
  public List<String> unbound() {
    return List.copyOf(unbound);
  }

  /**
   * Removes and returns the oldest request, or returns null at once if there is none. The caller
   * accepts, rejects or closes it.
   *
   * @throws IllegalStateException if the listener is closed, or has an event channel
   */
  public @Nullable ConnectionRequest poll() {
    return requestOf(ownEvents().poll());
  }

  /**
   * As {@link #poll}, but waits for a request; null if none comes in time.
   *
   * @throws IllegalStateException if the listener is, or gets, closed, or has an event channel
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public @Nullable ConnectionRequest await(Duration timeout) throws InterruptedException {
    return requestOf(ownEvents().await(timeout));
  }

  /**
   * As {@link #await}, for a caller that counts on a request.
   *
   * @throws RdmaException with the reason {@code TIMED_OUT} if none comes in time, or {@code
   *     DEVICE_ERROR} if its last device is removed
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public ConnectionRequest take(Duration timeout) throws RdmaException, InterruptedException {
    ConnectionRequest request;
    try {
      request = await(timeout);
    } catch (IllegalStateException e) {
      if (e.getCause() instanceof RdmaException lost) {
        throw Failures.restated("", lost);
      }
      throw e;
    }
    if (request == null) {
      throw new RdmaException(
          RdmaException.Reason.TIMED_OUT, "no request came to the " + this + " in " + timeout);
    }
    return request;
  }

  /** Sends its requests, unread ones included, to another channel, or with null to none. */
  public void migrate(@Nullable EventChannel channel) {
    synchronized (events) {
      events.migrate(channel == null ? null : channel.events);
      for (ConnectionEvent unread : events.extract(event -> true)) {
        unread.connection().migrate(channel);
        events.post(Objects.requireNonNull(unread.request()));
      }
    }
  }

  /** Whether it has not been closed, and still has a device. */
  public boolean isOpen() {
    return !events.own().isClosed();
  }

  /** Stops listening. Closing twice is harmless. */
  @Override
  public void close() {
    events.own().setCause(null);
    bindings.forEach(Binding::close);
    events.close();
    ownDevices.forEach(Device::abandon);
  }

  @Override
  public String toString() {
    return "listener on " + HostPort.text(address);
  }

  void bind(Device device, boolean ownsDevice) {
    try {
      Binding binding = device.create(() -> new Binding(device));
      if (ownsDevice) {
        ownDevices.add(device);
      }
      address = new InetSocketAddress(address.getAddress(), binding.driver.address().getPort());
    } catch (RdmaException e) {
      boolean inUse = e.reason() == RdmaException.Reason.ADDRESS_IN_USE;
      taken |= inUse && bindings.isEmpty();
      clashed |= inUse && !bindings.isEmpty();
      noteFailure(device.info().provider(), e);
      unbound.add(device.info().name() + ": " + e.getMessage());
      if (ownsDevice) {
        device.close();
      }
    }
  }

  /**
   * That one NIC lacks the address says less than what is wrong with another, which may have it.
   */
  private void noteFailure(String provider, RdmaException failure) {
    if (bindFailure == null
        || (provider.equals(failedProvider)
            && bindFailure.reason() == RdmaException.Reason.ADDRESS_UNAVAILABLE
            && failure.reason() != RdmaException.Reason.ADDRESS_UNAVAILABLE)) {
      bindFailure = failure;
      failedProvider = provider;
    }
  }

  /** Why it has no device. */
  RdmaException failure() {
    return bindFailure == null
        ? new RdmaException(
            RdmaException.Reason.NO_DEVICE,
            "cannot listen on " + HostPort.text(address) + PassedOver.listed(unbound))
        : failure(PassedOver.prefix("cannot listen on", address, bindFailure));
  }

  /** Why a device has refused it, after a prefix. */
  RdmaException failure(String prefix) {
    return PassedOver.because(prefix, Objects.requireNonNull(bindFailure), unbound);
  }

  private @Nullable ConnectionSink requested(Device device, AcceptingDriver peer, PeerOffer offer) {
    Connection connection = null;
    try {
      if (unanswered.incrementAndGet() > backlog) {
        return null;
      }
      connection = Connection.passive(device, this, peer, offer);
    } finally {
      if (connection == null) {
        requests.leave();
      }
    }
    synchronized (events) {
      connection.sendEventsTo(events.channel());
      events.post(new ConnectionRequest(this, connection, offer));
    }
    return connection.sink();
  }

  Readiness readiness() {
    return events.own();
  }

  private Mailbox<ConnectionEvent> ownEvents() {
    if (events.channel() != null) {
      throw new IllegalStateException("the requests of " + this + " go to its event channel");
    }
    return events.own();
  }

  private static @Nullable ConnectionRequest requestOf(@Nullable ConnectionEvent event) {
    return event == null ? null : event.request();
  }
}
