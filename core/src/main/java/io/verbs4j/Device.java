package io.verbs4j;

import io.verbs4j.devices.DeferredStartup;
import io.verbs4j.monitoring.DeviceMonitor;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.Provider;
import io.verbs4j.values.Checks;
import java.lang.ref.WeakReference;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * An open handle on a device. Handles are independent of each other; two are on the same device if
 * their {@link DeviceInfo#id ids} are equal. One handle serves any number of peers.
 *
 * <p>Thread-safe. Closing it closes everything that was made from it, and ends its threads.
 */
public final class Device implements AutoCloseable {

  final Object control = new Object();
  final Provider provider;
  private final DeviceOptions options;
  final DeviceDriver driver;
  final DeviceMonitor monitor;

  private final DeviceInfo info;
  private final Duration patience;

  private final AsyncEvents events = new AsyncEvents(this);
  private final Set<Resource> children = new LinkedHashSet<>();
  private final Map<Resource.Kind, AtomicInteger> counts = new EnumMap<>(Resource.Kind.class);
  private final DeviceChoice choice;
  private @Nullable ProtectionDomain defaultDomain;
  private long serial;
  private volatile boolean closed;
  private volatile boolean abandoned;

  // Weak, since the events keep the device, and the driver must not keep one that was dropped.
  private record Context(Object controlLock, WeakReference<AsyncEvents> events)
      implements DeviceContext {
    @Override
    public void raise(int eventCode, int port) {
      AsyncEvents kept = events.get();
      if (kept != null) {
        kept.raise(eventCode, port);
      }
    }
  }

  private Device(Provider provider, DeviceInfo info, DeviceOptions options, List<String> passedOver)
      throws RdmaException {
    choice = new DeviceChoice(info, passedOver);
    this.provider = provider;
    this.info = info;
    this.options = options;
    patience = options.patience();
    monitor = new DeviceMonitor(this, control, events.log, options);
    driver = provider.open(info, options, new Context(control, new WeakReference<>(events)));
  }

  static Device open(
      Provider provider, DeviceInfo info, DeviceOptions options, List<String> passedOver)
      throws RdmaException {
    Device device = new Device(provider, info, options, passedOver);
    device.monitor.opened(device.driver.closerIfDropped());
    DeferredStartup.start();
    return device;
  }

  /** The device's name, transport, features and limits. */
  public DeviceInfo info() {
    return info;
  }

  /** How long it waits for a silent peer: {@link DeviceOptions#patience} when it was opened. */
  public Duration patience() {
    return patience;
  }

  /** Why it was chosen, and why the candidates before it were not. */
  public DeviceChoice choice() {
    return choice;
  }

  /**
   * The state of a port now, with its GIDs. Ports are numbered from 1.
   *
   * @throws IllegalArgumentException if the device has no such port
   * @throws RdmaException if the device cannot be asked
   */
  public PortInfo port(int number) throws RdmaException {
    synchronized (control) {
      checkOpen();
      return driver.port(Checks.inRange("the port", number, 1, info.portCount()));
    }
  }

  /**
   * What this handle has done since it was opened, by name: the sums of {@link QueuePair#counters},
   * closed queue pairs included, then counters of its own. Names are stable, and more may be added.
   */
  public Map<String, Long> counters() {
    return monitor.counters(driver.counters());
  }

  /** Its asynchronous events. */
  public AsyncEvents events() {
    return events;
  }

  /**
   * Creates a protection domain. The caller closes it, or else it closes with the device.
   *
   * @throws RdmaException if the device lacks the resources
   * @throws IllegalStateException if the device is closed
   */
  public ProtectionDomain newProtectionDomain() throws RdmaException {
    return create(() -> new ProtectionDomain(this));
  }

  /**
   * A domain for programs that need only one. It is made on first use, and closes with the device.
   *
   * @throws RdmaException if the device lacks the resources
   * @throws IllegalStateException if the device is closed
   */
  public ProtectionDomain defaultDomain() throws RdmaException {
    synchronized (control) {
      if (defaultDomain == null || !defaultDomain.isOpen()) {
        defaultDomain = newProtectionDomain();
      }
      return defaultDomain;
    }
  }

  /**
   * Creates a thread-safe completion queue with the standard fields. The caller closes it after its
   * queue pairs.
   *
   * @throws IllegalArgumentException if the capacity is below 1, or above {@link
   *     Limit#COMPLETION_QUEUE_DEPTH}
   * @throws RdmaException if the device lacks the resources
   */
  public CompletionQueue newCompletionQueue(int capacity) throws RdmaException {
    return completionQueue(capacity).build();
  }

  /** Starts to build a completion queue. */
  public CompletionQueueBuilder completionQueue(int capacity) {
    return new CompletionQueueBuilder(this, capacity);
  }

  /**
   * Creates a completion channel. The caller closes it after its queues.
   *
   * @throws RdmaException if the device lacks the resources
   */
  public CompletionChannel newCompletionChannel() throws RdmaException {
    return create(() -> new CompletionChannel(this));
  }

  /**
   * Creates the active end of a connection, to be taken step by step. {@link QueuePair#connect(
   * InetSocketAddress, Duration)} does all the steps in one call. The caller closes the connection.
   *
   * @throws IllegalArgumentException if the options exceed the device's limits
   * @throws RdmaException if the device lacks the resources, or a feature that the port space or
   *     the options need
   */
  public Connection newConnection(PortSpace space, ConnectionOptions options) throws RdmaException {
    return create(() -> Connection.active(this, space, options));
  }

  /**
   * Finds the route to an address on this device, and waits for the result.
   *
   * @throws RdmaException if the device does not reach the address, or the time runs out
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public Route resolve(InetSocketAddress address, Duration timeout)
      throws RdmaException, InterruptedException {
    try (Connection probe = newConnection(options.portSpace(), ConnectionOptions.DEFAULT)) {
      return probe.resolve(address, timeout);
    }
  }

  /**
   * Listens on this handle alone, in the port space that it was opened with. Closing the listener
   * leaves the device open.
   *
   * @throws RdmaException if the address cannot be bound
   */
  public Listener listen(InetSocketAddress address) throws RdmaException {
    return Rdma.listener(address).on(this).portSpace(options.portSpace()).listen();
  }

  /** Whether the device has not been closed. */
  public boolean isOpen() {
    return !closed;
  }

  /**
   * Closes its children in order, and then itself. Closing twice is harmless. On {@code iwarp} it
   * waits, also on an interrupted thread, until the sends that have completed have reached their
   * peers.
   *
   * @throws java.io.UncheckedIOException if a peer stayed silent for so long that it gave up on
   *     that. The device is closed all the same
   */
  @Override
  public void close() {
    RuntimeException firstFailure = null;
    synchronized (control) {
      if (closed) {
        return;
      }
      closed = true;
      monitor.closing();
      List<Resource> inOrder = new ArrayList<>(children);
      inOrder.sort(Comparator.comparing(child -> child.kind));
      for (Resource child : inOrder) {
        try {
          child.close();
        } catch (RuntimeException e) {
          firstFailure = firstFailure == null ? e : firstFailure;
        }
      }
      events.close();
    }
    try {
      driver.close();
    } finally {
      monitor.closed();
      DeferredStartup.finish();
    }
    if (firstFailure != null) {
      throw firstFailure;
    }
  }

  @Override
  public String toString() {
    return "device " + info.name();
  }

  /** Makes a child, with the control lock held. */
  interface Factory<T extends Resource> {
    T create() throws RdmaException;
  }

  DeviceOptions options() {
    return options;
  }

  /** Adds to the count of registered bytes; the change is negative for a deregistration. */
  void countRegistered(long bytes) {
    monitor.countRegistered(bytes);
  }

  DomainDriver newDomainDriver() throws RdmaException {
    return driver.newDomain();
  }

  ConnectingDriver newConnectingDriver(
      PortSpace space, ConnectionOptions chosen, ConnectionSink sink) throws RdmaException {
    return driver.newConnection(space, chosen, sink);
  }

  ListenerDriver newListenerDriver(
      InetSocketAddress address, PortSpace space, int backlog, ListenerSink sink)
      throws RdmaException {
    return driver.listen(address, space, backlog, sink);
  }

  /** Tells the driver which address the handle was opened to reach. */
  void expectPeer(InetAddress peer) {
    driver.expectPeer(peer);
  }

  <T extends Resource> T create(Factory<T> factory) throws RdmaException {
    synchronized (control) {
      checkOpen();
      try {
        return adopt(factory.create());
      } catch (OutOfMemoryError e) {
        throw outOfMemory(e);
      }
    }
  }

  /**
   * Turns a full heap during creation into a checked failure. A queue allocates its arrays before
   * anything refers to it, so the device is unharmed.
   */
  static RdmaException outOfMemory(OutOfMemoryError cause) {
    return new RdmaException(
        RdmaException.Reason.OUT_OF_RESOURCES,
        "out of memory: " + cause.getMessage(),
        "use shallower queues, or raise -Xmx",
        cause);
  }

  <T extends Resource> T adopt(T child) {
    children.add(child);
    count(child.kind).incrementAndGet();
    return child;
  }

  void forget(Resource child) {
    if (children.remove(child)) {
      count(child.kind).decrementAndGet();
    }
  }

  /** Not boxed, so that a close can be counted on a full heap. */
  private AtomicInteger count(Resource.Kind kind) {
    return counts.computeIfAbsent(kind, _ -> new AtomicInteger());
  }

  void checkRoom(Limit limit, Resource.Kind... kinds) throws RdmaException {
    int open = 0;
    for (Resource.Kind kind : kinds) {
      open += count(kind).get();
    }
    if (open >= info.limit(limit)) {
      throw new RdmaException(
          RdmaException.Reason.OUT_OF_RESOURCES,
          info.name() + " has reached its " + limit + " limit of " + info.limit(limit),
          "close some, or open another handle",
          null);
    }
  }

  long nextSerial() {
    return ++serial;
  }

  /** Makes the device close as soon as nothing that was made from it is left open. */
  void abandon() {
    abandoned = true;
    closeIfAbandoned();
  }

  void closeIfAbandoned() {
    // Closing joins the device's thread, which may be waiting for the control lock.
    if (!abandoned || Thread.holdsLock(control)) {
      return;
    }
    synchronized (control) {
      if (children.stream().anyMatch(child -> child != defaultDomain)) {
        return;
      }
    }
    close();
  }

  void checkOpen() {
    if (closed) {
      throw new IllegalStateException(this + " is closed");
    }
  }
}
