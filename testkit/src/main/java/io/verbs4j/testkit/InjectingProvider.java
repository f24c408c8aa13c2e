package io.verbs4j.testkit;

import io.verbs4j.AllocationOptions;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.Memory;
import io.verbs4j.spi.Provider;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A provider whose devices belong to a host of a testbed. */
record InjectingProvider(Provider real, Faults host) implements Provider {
  @Override
  public String name() {
    return real.name();
  }

  @Override
  public int rank() {
    return real.rank();
  }

  @Override
  public boolean isDefault() {
    return real.isDefault();
  }

  @Override
  public Set<String> counterNames() {
    return real.counterNames();
  }

  @Override
  public boolean drivesNics() {
    return real.drivesNics();
  }

  @Override
  public long pageAlignment() {
    return real.pageAlignment();
  }

  @Override
  public List<DeviceInfo> devices(Consumer<String> skipped) throws RdmaException {
    if (host.isDeviceRemoved()) {
      throw new RdmaException(Reason.NO_DEVICE, "its devices were removed (injected)");
    }
    return real.devices(skipped).stream()
        .map(device -> host.isStrict() ? new StrictInfo(device) : device)
        .toList();
  }

  @Override
  public void checkReaches(
      DeviceInfo device,
      InetSocketAddress destination,
      DeviceOptions options,
      boolean onlyCandidate)
      throws RdmaException {
    real.checkReaches(unwrap(device), destination, options, onlyCandidate);
  }

  @Override
  public DeviceDriver open(DeviceInfo device, DeviceOptions options, DeviceContext context)
      throws RdmaException {
    InjectingDevice opened =
        new InjectingDevice(
            real.open(unwrap(device), options, context), unwrap(device), context, host);
    host.add(opened);
    return opened;
  }

  @Override
  public @Nullable Memory allocate(long size, AllocationOptions options, boolean remote)
      throws RdmaException {
    return real.allocate(size, options, remote);
  }

  private static DeviceInfo unwrap(DeviceInfo device) {
    return device instanceof StrictInfo strict ? strict.real() : device;
  }
}
