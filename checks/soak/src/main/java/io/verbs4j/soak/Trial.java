package io.verbs4j.soak;

import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.SplittableRandom;

/**
 * Where a scenario runs, and the source of its choices.
 *
 * @param device empty for the provider's first
 */
record Trial(String provider, String device, InetAddress address, SplittableRandom random) {
  static DeviceOptions devices(String provider, String device) {
    DeviceOptions options = DeviceOptions.DEFAULT.withProviders(provider);
    return device.isEmpty() ? options : options.withDevice(device);
  }

  DeviceOptions devices() {
    return devices(provider, device);
  }

  Listener listen() throws RdmaException {
    return Rdma.listen(new InetSocketAddress(address, 0), devices());
  }

  Device open() throws RdmaException {
    return Rdma.open(devices());
  }
}
