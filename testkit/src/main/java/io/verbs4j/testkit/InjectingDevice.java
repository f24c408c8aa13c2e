package io.verbs4j.testkit;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionStatus;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Limit;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.spi.AcceptingDriver;
import io.verbs4j.spi.CompletionContext;
import io.verbs4j.spi.CompletionDriver;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.Fence;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.support.Logs;
import io.verbs4j.support.Threads;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** An open device that can lose its ports or be removed. */
final class InjectingDevice implements DeviceDriver {
  private record DownPort(
      int number,
      int mtu,
      int lid,
      boolean needsGlobalRoute,
      List<Integer> partitionKeys,
      List<GidEntry> gids)
      implements PortInfo {
    @Override
    public boolean isActive() {
      return false;
    }
  }

  private final Faults host;
  private final DeviceInfo realInfo;
  private final DeviceContext context;
  private final Set<InjectingQueuePair> queuePairs = ConcurrentHashMap.newKeySet();
  private final DeviceDriver real;
  private final Leaks.Entry entry;
  private final ScheduledThreadPoolExecutor timer =
      new ScheduledThreadPoolExecutor(
          1,
          task -> Threads.daemon("verbs4j-testkit", task),
          new ThreadPoolExecutor.DiscardPolicy());
  private final List<ListenerSink> listeners = new ArrayList<>();
  private volatile boolean removed;

  InjectingDevice(DeviceDriver real, DeviceInfo realInfo, DeviceContext context, Faults host) {
    this.real = real;
    this.realInfo = realInfo;
    this.context = context;
    this.host = host;
    entry = track("device");
  }

  Leaks.Entry track(String kind) {
    return host.track(kind);
  }

  Object controlLock() {
    return context.controlLock();
  }

  boolean isPortDown() {
    return host.isPortDown();
  }

  Faults.Probabilities probabilities() {
    return host.probabilities();
  }

  SplittableRandom newRandom() {
    return host.newRandom();
  }

  @Nullable CompletionStatus takeNextFailure() {
    return host.takeNextFailure();
  }

  long realLimit(Limit limit) {
    return realInfo.limit(limit);
  }

  long strictLimit(Limit limit) {
    return new StrictInfo(realInfo).limit(limit);
  }

  void add(InjectingQueuePair opened) {
    queuePairs.add(opened);
  }

  void add(InjectingConnection opened) {
    testbedConnections().add(opened);
  }

  Set<InjectingConnection> testbedConnections() {
    return host.testbedConnections();
  }

  boolean isStrict() {
    return host.isStrict();
  }

  List<InjectingConnection> connections() {
    return testbedConnections().stream().filter(connection -> connection.isOn(this)).toList();
  }

  /** Runs a task under no lock, unless the device is closed first. */
  @SuppressWarnings("FutureReturnValueIgnored") // the task reports its own failure
  void later(long nanos, Runnable task) {
    timer.schedule(
        () -> {
          try {
            task.run();
          } catch (RuntimeException | Error e) {
            Threads.report(Logs.named("io.verbs4j"), "cannot inject a fault", e);
          }
        },
        nanos,
        TimeUnit.NANOSECONDS);
  }

  void raiseOnPorts(AsyncEvent.Type event) {
    for (int port = 1; port <= realInfo.portCount(); port++) {
      context.raise(event.code(), port);
    }
  }

  void remove() {
    synchronized (context.controlLock()) {
      if (!removed) {
        removed = true;
        connections().forEach(connection -> connection.removed(removal()));
        queuePairs.forEach(queuePair -> queuePair.removed(removal()));
        List.copyOf(listeners).forEach(listener -> listener.lost(removal()));
        context.raise(AsyncEvent.Type.DEVICE_FATAL.code(), 0);
      }
    }
  }

  void forget(InjectingQueuePair closed) {
    queuePairs.remove(closed);
  }

  void forget(InjectingConnection closed) {
    testbedConnections().remove(closed);
  }

  void checkPresent() throws RdmaException {
    if (removed) {
      throw removal();
    }
  }

  private RdmaException removal() {
    return new RdmaException(Reason.DEVICE_ERROR, realInfo.name() + " was removed (injected)");
  }

  @Override
  public PortInfo port(int number) throws RdmaException {
    checkPresent();
    PortInfo port = real.port(number);
    return host.isPortDown()
        ? new DownPort(
            number,
            port.mtu(),
            port.lid(),
            port.needsGlobalRoute(),
            port.partitionKeys(),
            port.gids())
        : port;
  }

  @Override
  public void expectPeer(InetAddress peer) {
    real.expectPeer(peer);
  }

  @Override
  public @Nullable Fence processFence() {
    return real.processFence();
  }

  @Override
  public Map<String, Long> counters() {
    return real.counters();
  }

  @Override
  public DomainDriver newDomain() throws RdmaException {
    checkPresent();
    return new InjectingDomain(real.newDomain(), this);
  }

  @Override
  public CompletionDriver newCompletionQueue(CompletionContext queue) throws RdmaException {
    checkPresent();
    return new InjectingCompletions(real.newCompletionQueue(queue), track("completion queue"));
  }

  @Override
  public ConnectingDriver newConnection(
      PortSpace space, ConnectionOptions options, ConnectionSink sink) throws RdmaException {
    checkPresent();
    InjectingConnection connection = new InjectingConnection(this, space);
    connection.drive(real.newConnection(space, options, connection));
    connection.reportTo(sink);
    return connection;
  }

  @Override
  public ListenerDriver listen(
      InetSocketAddress address, PortSpace space, int backlog, ListenerSink sink)
      throws RdmaException {
    checkPresent();
    ListenerSink injecting =
        new ListenerSink() {
          @Override
          public @Nullable ConnectionSink requested(AcceptingDriver peer, PeerOffer offer) {
            return InjectingDevice.this.requested(space, sink, peer, offer);
          }

          @Override
          public void lost(RdmaException cause) {
            sink.lost(cause);
          }
        };
    ListenerDriver listener = real.listen(address, space, backlog, injecting);
    listeners.add(sink);
    Leaks.Entry listening = track("listener");
    return new ListenerDriver() {
      @Override
      public InetSocketAddress address() {
        return listener.address();
      }

      @Override
      public void close() {
        listeners.remove(sink);
        listener.close();
        listening.closed();
      }
    };
  }

  private @Nullable ConnectionSink requested(
      PortSpace space, ListenerSink listener, AcceptingDriver peer, PeerOffer offer) {
    if (removed || host.isPortDown()) {
      return null;
    }
    InjectingConnection connection = new InjectingConnection(this, space);
    connection.drive(peer);
    ConnectionSink sink =
        listener.requested(connection, connection.padded(offer, Limit.CONNECT_DATA_BYTES));
    if (sink == null) {
      return null;
    }
    connection.reportTo(sink);
    return connection;
  }

  @Override
  public Runnable closerIfDropped() {
    return real.closerIfDropped();
  }

  @Override
  public void close() {
    host.remove(this);
    timer.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    timer.close();
    try {
      real.close();
    } finally {
      entry.closed();
    }
  }
}
