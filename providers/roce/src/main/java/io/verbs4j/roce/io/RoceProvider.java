package io.verbs4j.roce.io;

import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Poller;
import io.verbs4j.roce.engine.Counter;
import io.verbs4j.soft.Counters;
import io.verbs4j.soft.Routing;
import io.verbs4j.soft.linux.LinuxProvider;
import io.verbs4j.spi.Addresses;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Set;

/** RoCEv2 from user space, over UDP sockets. */
public final class RoceProvider extends LinuxProvider {
  /** For the service loader. */
  public RoceProvider() {
    super("roce", 40, Transport.ROCE, Set.of(Feature.MULTICAST));
  }

  // Not a default provider: it takes a UDP port that only one program can have at each address.
  @Override
  public boolean isDefault() {
    return false;
  }

  @Override
  public void checkReaches(
      DeviceInfo device,
      InetSocketAddress destination,
      DeviceOptions options,
      boolean onlyCandidate)
      throws RdmaException {
    InetAddress host = destination.getAddress();
    if (!host.isMulticastAddress() && !Addresses.isLocal(host)) {
      Routing.sourceFor(host);
    }
  }

  @Override
  protected DeviceDriver open(DeviceOptions options, DeviceContext context)
      throws ErrnoException, RdmaException {
    RoceDevice device = new RoceDevice(context, Options.of(options), new Poller());
    try {
      device.localPorts().openChosen();
      return device;
    } catch (RdmaException | RuntimeException e) {
      device.close();
      throw e;
    }
  }

  @Override
  public Set<String> counterNames() {
    return new Counters<>(Counter.class).snapshot().keySet();
  }
}
