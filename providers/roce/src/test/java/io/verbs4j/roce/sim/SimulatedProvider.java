package io.verbs4j.roce.sim;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.Gid;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.Reactor;
import io.verbs4j.soft.SoftDevice;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.soft.SoftInfo;
import io.verbs4j.soft.SoftPort;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.Provider;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.Selection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** Real queue pairs that only a {@link Node} drives. */
public final class SimulatedProvider implements Provider {
  private static final String NAME = "simulated";

  /** Lets the reactor's timers lapse. Nothing that they could run does any work. */
  private static final class Idle implements Selection {
    private final Semaphore wakeups = new Semaphore(0);

    @Override
    public void await(long timeoutNanos) {
      wakeups.acquireUninterruptibly();
    }

    @Override
    public void wakeup() {
      wakeups.release();
    }

    @Override
    public void close() {}
  }

  private static final class SimulatedDevice extends SoftDevice {
    SimulatedDevice(DeviceContext context) {
      super(context, new Reactor(NAME, new Idle()));
    }

    @Override
    protected Endpoint newEndpoint(SoftDomain domain, QueuePairContext queues) {
      return Node.BUILDING.get().newEndpoint(domain, queues);
    }

    @Override
    public PortInfo port(int number) {
      return new SoftPort(Gid.of(InetAddress.getLoopbackAddress()), 2, Packet.MAX_PAYLOAD);
    }

    @Override
    public ConnectingDriver newConnection(
        PortSpace space, ConnectionOptions options, ConnectionSink sink) {
      throw new UnsupportedOperationException();
    }

    @Override
    public ListenerDriver listen(
        InetSocketAddress address, PortSpace space, int backlog, ListenerSink sink) {
      throw new UnsupportedOperationException();
    }
  }

  public static Device openDevice() throws RdmaException {
    return Rdma.open(DeviceOptions.DEFAULT.withProviders(NAME));
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public int rank() {
    return Integer.MAX_VALUE;
  }

  @Override
  public boolean isDefault() {
    return false;
  }

  @Override
  public List<DeviceInfo> devices(Consumer<String> skipped) {
    return List.of(SoftInfo.of(NAME, Transport.ROCE, EnumSet.allOf(Feature.class), Map.of()));
  }

  @Override
  public void checkReaches(
      DeviceInfo device, InetSocketAddress destination, DeviceOptions options, boolean alone) {}

  @Override
  public DeviceDriver open(DeviceInfo device, DeviceOptions options, DeviceContext context) {
    return new SimulatedDevice(context);
  }
}
