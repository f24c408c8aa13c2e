package io.verbs4j;

import io.verbs4j.devices.DeviceSearch;
import io.verbs4j.spi.Provider;
import io.verbs4j.values.Checks;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * One handle on each device that some options allow, opened on first use, for any number of
 * connections. Those then share the device's thread, and can share its queues and regions.
 *
 * <p>Thread-safe. Closing it closes its handles, and so everything that was made from them.
 */
public final class SharedDevices implements AutoCloseable {
  private final DeviceOptions options;
  private final Map<String, Device> handles = new LinkedHashMap<>();
  private boolean closed;

  SharedDevices(DeviceOptions options) {
    this.options = Objects.requireNonNull(options);
  }

  /**
   * As {@link Rdma#connect(InetSocketAddress, DeviceOptions, Duration, Rdma.Setup)}, but the device
   * stays open. So a set-up that throws must close what it has made, and closing the connection
   * leaves its queue pair and memory to the caller.
   *
   * @throws IllegalStateException if this is closed
   * @throws RdmaException if no device connects in time, or the peer rejects the request
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public Connection connect(InetSocketAddress address, Duration timeout, Rdma.Setup setup)
      throws RdmaException, InterruptedException {
    return new DeviceSearch(
            options.selectedProviders(), options, Checks.resolved(address), this::handleOn)
        .connect(timeout, setup);
  }

  /**
   * Closes its handles. Closing twice is harmless.
   *
   * @throws java.io.UncheckedIOException as {@link Device#close} does; all are closed all the same
   */
  @Override
  public void close() {
    List<Device> open;
    synchronized (this) {
      closed = true;
      open = List.copyOf(handles.values());
      handles.clear();
    }
    closeAll(open.iterator());
  }

  private static void closeAll(Iterator<Device> devices) {
    if (devices.hasNext()) {
      try (var _ = devices.next()) {
        closeAll(devices);
      }
    }
  }

  private synchronized Device handleOn(
      Provider provider, DeviceInfo info, DeviceOptions chosen, List<String> passedOver)
      throws RdmaException {
    if (closed) {
      throw new IllegalStateException("the shared devices are closed");
    }
    Device handle = handles.get(info.id());
    if (handle == null || !handle.isOpen()) {
      handle = Device.open(provider, info, chosen, passedOver);
      handles.put(info.id(), handle);
    }
    return handle;
  }
}
