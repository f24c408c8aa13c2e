package io.verbs4j;

import io.verbs4j.devices.Providers;
import io.verbs4j.monitoring.Totals;
import io.verbs4j.support.SpinPolicy;
import io.verbs4j.values.Checks;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Where a program starts: finds devices, connects and listens.
 *
 * <p>The order of preference is shared memory if a listener on this host serves the address, then a
 * NIC that has the route, then iWARP over TCP. {@link DeviceOptions} changes it.
 */
public final class Rdma {
  /** As a timeout: no limit. */
  public static final Duration FOREVER = Duration.ofSeconds(Long.MAX_VALUE);

  /** Builds a queue pair on a device and connects it. It is called once for each device tried. */
  @FunctionalInterface
  public interface Setup {
    /**
     * Builds a queue pair on the device, connects it within the timeout, and returns the
     * connection. If this throws, a device that is not shared is closed.
     *
     * @throws RdmaException as connecting does; if nothing listens or answers, the next device is
     *     tried
     */
    Connection connect(Device device, Duration timeout) throws RdmaException, InterruptedException;
  }

  private Rdma() {}

  /** Every installed provider in order of preference, with its devices or why it has none. */
  public static List<ProviderInfo> providers() {
    return Providers.all().stream().map(ProviderInfo::new).toList();
  }

  /**
   * One provider, loading no other.
   *
   * @throws IllegalArgumentException if none has that name
   */
  public static ProviderInfo provider(String name) {
    return new ProviderInfo(Providers.named(name));
  }

  /**
   * Returns what this process has done on each installed provider: a map from the provider's name
   * to its counters by name. They are the sums of {@link Device#counters}, closed handles included,
   * and a few of the process's own. No counter resets, and only {@code open_devices}, {@code
   * open_queue_pairs}, {@code registered_bytes} and {@code pooled_bytes} can fall.
   *
   * <p>The result is an unmodifiable copy, and has every name even before a device opens. The call
   * opens nothing and throws nothing. It briefly locks each open queue pair.
   */
  public static Map<String, Map<String, Long>> counters() {
    return Totals.read(Providers.all());
  }

  /**
   * Opens a device that {@link #providers} listed. The caller closes the handle.
   *
   * @throws RdmaException if it cannot be opened, naming the cause
   */
  public static Device open(DeviceInfo device) throws RdmaException {
    return Device.open(
        Providers.named(device.provider()), device, DeviceOptions.DEFAULT, List.of());
  }

  /**
   * Opens the first device that the options allow. The caller closes the handle.
   *
   * @throws IllegalArgumentException if no provider has a name that the options give
   * @throws RdmaException if there is no such device
   */
  public static Device open(DeviceOptions options) throws RdmaException {
    return options.search(null).openFirst();
  }

  /** As {@link #deviceFor(InetSocketAddress, DeviceOptions)}, among the default providers. */
  public static Device deviceFor(InetSocketAddress address) throws RdmaException {
    return deviceFor(address, DeviceOptions.DEFAULT);
  }

  /**
   * Opens the first device that the options allow and that reaches an address. The caller closes
   * the handle.
   *
   * @throws IllegalArgumentException if the address is an unresolved host name
   * @throws RdmaException if there is no such device
   */
  public static Device deviceFor(InetSocketAddress address, DeviceOptions options)
      throws RdmaException {
    Device device = options.search(Checks.resolved(address)).openFirst();
    device.expectPeer(address.getAddress());
    return device;
  }

  /**
   * As {@link #connect(InetSocketAddress, DeviceOptions, Duration, Setup)}, through the default
   * providers.
   */
  public static Connection connect(InetSocketAddress address, Duration timeout, Setup setup)
      throws RdmaException, InterruptedException {
    return connect(address, DeviceOptions.DEFAULT, timeout, setup);
  }

  /**
   * Tries each device that reaches an address in turn. It moves on when nothing listens or answers,
   * never after a rejection.
   *
   * <p>Each call opens a handle, which on a software device has a thread. For many connections, use
   * {@link #share}.
   *
   * @return the connection, which owns its device: closing it closes all that the set-up made
   * @throws RdmaException if no device connects in time, or the peer rejects the request; all that
   *     the set-up made is then closed
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public static Connection connect(
      InetSocketAddress address, DeviceOptions options, Duration timeout, Setup setup)
      throws RdmaException, InterruptedException {
    return options
        .search(Checks.resolved(address))
        .connect(
            timeout,
            (device, share) -> {
              Connection connection = null;
              try {
                connection = setup.connect(device, share);
                connection.own(device);
                return connection;
              } finally {
                if (connection == null) {
                  device.close();
                }
              }
            });
  }

  /** Creates a set of handles, with none open yet, that any number of connections can share. */
  public static SharedDevices share(DeviceOptions options) {
    return new SharedDevices(options);
  }

  /** As {@link #listen(InetSocketAddress, DeviceOptions)}, on the default providers. */
  public static Listener listen(InetSocketAddress address) throws RdmaException {
    return listener(address).listen();
  }

  /**
   * Listens on every device that the options allow and that can bind the address. Port 0 picks a
   * free port. The caller closes the listener.
   *
   * @throws IllegalArgumentException if the address is an unresolved host name
   * @throws RdmaException if no device can bind the address
   */
  public static Listener listen(InetSocketAddress address, DeviceOptions options)
      throws RdmaException {
    return listener(address).devices(options).listen();
  }

  /** Starts to build a listener with a backlog, an event channel or devices of the caller's own. */
  public static ListenerBuilder listener(InetSocketAddress address) {
    return new ListenerBuilder(Checks.resolved(address));
  }

  /** Creates a channel for the events of connections and listeners. */
  public static EventChannel newEventChannel() {
    return new EventChannel();
  }

  /** Creates an empty wait set whose waits poll for up to 50 microseconds before they sleep. */
  public static WaitSet newWaitSet() {
    return newWaitSet(SpinPolicy.USUAL);
  }

  /**
   * Creates an empty wait set whose waits poll for up to this long before they sleep. They leave
   * that out while it keeps finding nothing, as when the peer needs the same CPU. Zero always
   * sleeps at once, and {@link #FOREVER} never sleeps.
   */
  public static WaitSet newWaitSet(Duration spin) {
    return new WaitSet(spin);
  }

  /**
   * Allocates zeroed memory that can be registered in any number of domains and devices. The caller
   * closes the allocation, after its regions.
   *
   * @throws IllegalArgumentException if the size is below 1
   * @throws RdmaException if the memory, or a descriptor or mapping for it, cannot be had
   */
  public static Allocation allocate(long size) throws RdmaException {
    return allocate(size, AllocationOptions.DEFAULT);
  }

  /** As {@link #allocate(long)}, with an alignment or huge pages. */
  public static Allocation allocate(long size, AllocationOptions options) throws RdmaException {
    return allocate(size, options, DeviceOptions.DEFAULT);
  }

  /**
   * As {@link #allocate(long, AllocationOptions)}, for the providers that these options select in
   * place of the default ones. For {@code iwarp} alone it needs no native access.
   */
  public static Allocation allocate(long size, AllocationOptions options, DeviceOptions devices)
      throws RdmaException {
    return Allocation.of(devices.selectedProviders(), size, options, true);
  }
}
