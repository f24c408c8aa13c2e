package io.verbs4j.ibverbs;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.ProcessFence;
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
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** An open handle on an {@link Adapter}. */
final class NativeDevice implements DeviceDriver {
  final Adapter adapter;
  final Object control;
  final @Nullable InetAddress source;

  private final Disposal disposal;
  private final CompletionPump pump;
  private final DeviceContext context;
  private @Nullable ConnectionManager manager;
  private @Nullable InetAddress routedSource;

  NativeDevice(Adapter adapter, @Nullable InetAddress source, DeviceContext context)
      throws RdmaException {
    this.source = source;
    this.adapter = adapter;
    this.context = context;
    control = context.controlLock();
    disposal = new Disposal(threadName(adapter, "disposal"));
    adapter.addHandle(context);
    try {
      pump = new CompletionPump(adapter, disposal);
    } catch (ErrnoException e) {
      adapter.removeHandle(context);
      throw Errors.of("open " + adapter.name, e);
    }
  }

  static String threadName(Adapter adapter, String job) {
    return "verbs4j-" + adapter.name + "-" + job;
  }

  /** Frees C objects, after those that are already waiting to be freed. */
  void dispose(Runnable task) {
    disposal.run(task);
  }

  /** Frees C objects whose destruction may block. */
  void disposeInBackground(Runnable task) {
    disposal.runInBackground(task);
  }

  CompletionPump pump() {
    return pump;
  }

  @Override
  public PortInfo port(int number) throws RdmaException {
    Port port = adapter.port(number);
    InetAddress preferred = source != null ? source : routedSource;
    return preferred == null ? port : port.preferring(preferred);
  }

  @Override
  public void expectPeer(InetAddress peer) {
    try {
      routedSource = Reachability.sourceFor(peer);
    } catch (RdmaException e) {
      Errors.log(e);
    }
  }

  @Override
  public Fence processFence() {
    return ProcessFence.INSTANCE;
  }

  @Override
  public DomainDriver newDomain() throws RdmaException {
    return new NativeDomain(this);
  }

  @Override
  public CompletionDriver newCompletionQueue(CompletionContext queue) throws RdmaException {
    return new NativeCompletionQueue(this, queue);
  }

  @Override
  public ConnectingDriver newConnection(
      PortSpace space, ConnectionOptions options, ConnectionSink sink) throws RdmaException {
    return NativeConnection.active(manager(), space, options, sink);
  }

  @Override
  public ListenerDriver listen(
      InetSocketAddress address, PortSpace space, int backlog, ListenerSink sink)
      throws RdmaException {
    return new NativeListener(manager(), address, space, backlog, sink);
  }

  @Override
  public Runnable closerIfDropped() {
    return this::close;
  }

  @Override
  public void close() {
    adapter.removeHandle(context);
    if (manager != null) {
      manager.close();
    }
    pump.close();
    disposal.linger();
  }

  private ConnectionManager manager() throws RdmaException {
    if (manager == null) {
      adapter.checkManaged();
      manager = new ConnectionManager(this);
    }
    return manager;
  }
}
