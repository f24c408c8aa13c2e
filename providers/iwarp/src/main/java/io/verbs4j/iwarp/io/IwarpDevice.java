package io.verbs4j.iwarp.io;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Gid;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.iwarp.engine.Counter;
import io.verbs4j.iwarp.engine.Linger;
import io.verbs4j.iwarp.engine.Preferences;
import io.verbs4j.soft.Counters;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.Reactor;
import io.verbs4j.soft.SoftDevice;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.soft.SoftPort;
import io.verbs4j.soft.Timer;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Delivery;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.support.Headroom;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;

/** An open handle: one selector and one thread for all its sockets. */
final class IwarpDevice extends SoftDevice {
  /** The path MTU that the device reports, which means nothing over TCP. */
  static final int MTU = 4096;

  /** Binds or connects a new UDP socket. */
  interface DatagramSetup {
    void apply(DatagramChannel channel) throws IOException;
  }

  final Duration patience;
  final Counters<Counter> counters = new Counters<>(Counter.class);
  private final Preferences preferences;
  private final SelectorWaiter waiter;
  private final ClosingSockets closing;
  private final PortInfo port;

  IwarpDevice(
      DeviceContext context,
      DeviceOptions options,
      Preferences preferences,
      SelectorWaiter waiter) {
    super(context, new Reactor(IwarpProvider.NAME, waiter));
    this.preferences = preferences;
    this.waiter = waiter;
    patience = options.patience();
    closing = new ClosingSockets(reactor(), patience);
    InetAddress address =
        Objects.requireNonNullElse(options.source(), InetAddress.getLoopbackAddress());
    port = new SoftPort(Gid.of(address), 0, MTU);
  }

  /** A handler that runs a task with the control lock held. */
  Runnable locked(Runnable task) {
    return () -> {
      synchronized (controlLock()) {
        task.run();
      }
    };
  }

  /** A timer that runs a task with the control lock held. */
  Timer controlTimer(Runnable task) {
    return new Timer(reactor(), locked(task));
  }

  /** Opens a UDP socket, and runs a task with the control lock held while it is readable. */
  DatagramChannel watchDatagrams(DatagramSetup setup, Runnable readable) throws IOException {
    Headroom.DESCRIPTORS.takeOne();
    DatagramChannel channel = DatagramChannel.open();
    try {
      channel.configureBlocking(false);
      setup.apply(channel);
      SelectionKey key = waiter.register(channel);
      key.attach(locked(readable));
      waiter.watch(key, 0, SelectionKey.OP_READ);
      return channel;
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      SelectorWaiter.closeQuietly(channel);
      throw e;
    }
  }

  void count(Counter counter) {
    counters.count(counter);
  }

  /** Takes over a socket, and closes it once its last bytes have gone. */
  void closeAfterSending(TcpSocket socket, ByteBuffer unsent) {
    closing.add(socket, unsent);
  }

  /** Takes over a socket that owes sends, and returns a way to learn what has become of them. */
  Supplier<Delivery> closeAfterDelivering(
      TcpSocket socket, ByteBuffer unsent, InetSocketAddress peer, Linger linger) {
    return closing.addOwing(socket, unsent, peer, linger);
  }

  SelectorWaiter waiter() {
    return waiter;
  }

  Preferences preferences() {
    return preferences;
  }

  @Override
  protected Endpoint newEndpoint(SoftDomain domain, QueuePairContext queues) {
    return new TcpEndpoint(this, domain, queues);
  }

  @Override
  public PortInfo port(int number) {
    return port;
  }

  @Override
  public Map<String, Long> counters() {
    return counters.snapshot();
  }

  @Override
  public ConnectingDriver newConnection(
      PortSpace space, ConnectionOptions options, ConnectionSink sink) {
    return new ActiveConnection(this, options, sink);
  }

  @Override
  public ListenerDriver listen(
      InetSocketAddress address, PortSpace space, int backlog, ListenerSink sink)
      throws RdmaException {
    return TcpListener.open(this, address, sink);
  }

  @Override
  public void close() {
    try {
      closing.awaitAll();
    } catch (RdmaException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    } finally {
      super.close();
    }
  }
}
