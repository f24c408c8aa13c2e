package io.verbs4j.iwarp.engine;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.Gid;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.Transport;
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
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** Real queue pairs with no transport, to which a {@link PipedEnd} joins a stream. */
public final class PipedProvider implements Provider {
  static final String NAME = "piped";

  /** The queue pair that this thread built last. */
  static final ThreadLocal<Plug> LATEST = new ThreadLocal<>();

  /** Moves nothing by itself, so that a test decides the order of everything. */
  static final class Plug extends Endpoint {
    Runnable onStop = () -> {};

    Plug(SoftDomain domain, QueuePairContext queues) {
      super(domain, queues);
    }

    @Override
    protected boolean progress() {
      return false;
    }

    @Override
    protected boolean sleep() {
      return true;
    }

    @Override
    protected void wake() {}

    @Override
    protected void stop() {
      Runnable once = onStop;
      onStop = () -> {};
      once.run();
    }

    @Override
    protected void entered(QueuePairState state) {}

    @Override
    public void sendsPosted() {}

    @Override
    public void receivesPosted() {}
  }

  /** Sleeps through the reactor's timers. */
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

  private static final class PipedDevice extends SoftDevice {
    PipedDevice(DeviceContext context) {
      super(context, new Reactor(NAME, new Idle()));
    }

    @Override
    protected Endpoint newEndpoint(SoftDomain domain, QueuePairContext queues) {
      LATEST.set(new Plug(domain, queues));
      return LATEST.get();
    }

    @Override
    public PortInfo port(int number) {
      return new SoftPort(Gid.of(InetAddress.getLoopbackAddress()), 0, 4096);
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
    Set<Feature> features =
        Set.of(Feature.WRITE_WITH_IMMEDIATE, Feature.ATOMICS, Feature.CONNECT_BY_HAND);
    return List.of(SoftInfo.of(NAME, Transport.IWARP, features, Map.of()));
  }

  @Override
  public void checkReaches(
      DeviceInfo device,
      InetSocketAddress destination,
      DeviceOptions options,
      boolean onlyCandidate) {}

  @Override
  public DeviceDriver open(DeviceInfo device, DeviceOptions options, DeviceContext context) {
    return new PipedDevice(context);
  }
}
