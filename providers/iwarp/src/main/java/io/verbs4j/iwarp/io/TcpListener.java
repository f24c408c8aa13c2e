package io.verbs4j.iwarp.io;

import io.verbs4j.RdmaException;
import io.verbs4j.iwarp.engine.Counter;
import io.verbs4j.iwarp.wire.Startup;
import io.verbs4j.soft.Routing;
import io.verbs4j.soft.Timer;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.support.Headroom;
import io.verbs4j.support.Logs;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.LinkedHashSet;
import org.jspecify.annotations.Nullable;

/** A TCP port, and the callers that have not yet sent a whole request. Under the control lock. */
final class TcpListener implements ListenerDriver {
  private static final int KERNEL_BACKLOG = 4096;
  private static final int ACCEPTS_IN_A_STEP = 64;
  private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMillis(100);

  private final class Caller {
    final TcpSocket socket;
    final StartupReader reader = new StartupReader(true);
    final Timer deadline = device.controlTimer(() -> drop(this, Counter.HANDSHAKE_TIMEOUTS));

    Caller(TcpSocket socket) {
      this.socket = socket;
    }
  }

  private final IwarpDevice device;
  private final ServerSocketChannel channel;
  private final InetSocketAddress address;
  private final ListenerSink sink;
  private final SelectionKey key;
  private final Timer pause;
  private final LinkedHashSet<Caller> callers = new LinkedHashSet<>();
  private @Nullable MapperResponder mapper;

  private TcpListener(IwarpDevice device, ServerSocketChannel channel, ListenerSink sink)
      throws IOException {
    this.device = device;
    this.channel = channel;
    this.sink = sink;
    address = (InetSocketAddress) channel.getLocalAddress();
    key = device.waiter().register(channel.configureBlocking(false));
    pause = device.controlTimer(this::watch);
  }

  static TcpListener open(IwarpDevice device, InetSocketAddress address, ListenerSink sink)
      throws RdmaException {
    Routing.checkLocal(address.getAddress());
    ServerSocketChannel channel;
    try {
      Headroom.DESCRIPTORS.takeOne();
      // With no family named, a wildcard serves both IP versions where the host has them.
      channel =
          address.getAddress().isAnyLocalAddress() && address.getAddress() instanceof Inet4Address
              ? ServerSocketChannel.open()
              : ServerSocketChannel.open(Routing.family(address.getAddress()));
    } catch (IOException | UnsupportedOperationException e) {
      throw SocketFailures.noSocket(e);
    }
    try {
      TcpListener listener = new TcpListener(device, channel.bind(address, KERNEL_BACKLOG), sink);
      listener.key.attach(device.locked(listener::accept));
      listener.watch();
      if (device.preferences().answerMapper()) {
        listener.standInForMapper();
      }
      device.reactor().start();
      return listener;
    } catch (IOException e) {
      SelectorWaiter.closeQuietly(channel);
      throw SocketFailures.cannotBind(address, e);
    }
  }

  @Override
  public InetSocketAddress address() {
    return address;
  }

  @Override
  public void close() {
    pause.cancel();
    while (!callers.isEmpty()) {
      Caller caller = callers.getFirst();
      forget(caller);
      caller.socket.close();
    }
    if (mapper != null) {
      mapper.close();
    }
    device.waiter().closeAtOnce(channel);
  }

  /**
   * Starts to answer port mapper queries. A failure is only logged: the listener works without
   * that, and needs none if a real mapper has the port.
   */
  private void standInForMapper() {
    try {
      mapper = new MapperResponder(device, address.getAddress());
    } catch (IOException e) {
      Logs.named("io.verbs4j")
          .log(System.Logger.Level.INFO, "cannot answer for the port mapper: {0}", e.getMessage());
    }
  }

  private void watch() {
    if (key.isValid()) {
      key.interestOps(SelectionKey.OP_ACCEPT);
      device.waiter().refresh();
    }
  }

  private void accept() {
    try {
      for (int i = 0; i < ACCEPTS_IN_A_STEP && key.isValid(); i++) {
        Headroom.DESCRIPTORS.takeOne();
        SocketChannel accepted = channel.accept();
        if (accepted == null) {
          return;
        }
        greet(new TcpSocket(accepted, device.waiter()));
      }
    } catch (IOException e) {
      // With no descriptor to spare, the port would stay ready and the thread would spin.
      device.count(Counter.ACCEPT_FAILURES);
      key.interestOps(0);
      pause.restart(PAUSE_AFTER_FAILURE);
    }
  }

  private void greet(TcpSocket socket) {
    Caller caller;
    try {
      caller = new Caller(socket);
      caller.deadline.restart(device.preferences().handshakeTimeout());
      socket.handTo(device.locked(() -> listenTo(caller)));
      callers.add(caller);
    } catch (OutOfMemoryError e) {
      socket.close();
      throw e;
    }
    socket.watch(SelectionKey.OP_READ);
    listenTo(caller);
    // Drop the oldest, so that silent callers cannot keep others out.
    if (callers.size() > device.preferences().handshakes()) {
      drop(callers.getFirst(), Counter.HANDSHAKES_EVICTED);
    }
  }

  private void listenTo(Caller caller) {
    try {
      Startup request = callers.contains(caller) ? caller.reader.read(caller.socket) : null;
      if (request != null) {
        forget(caller);
        new PassiveConnection(device, caller.socket, request).offerTo(sink);
      }
    } catch (ProtocolException e) {
      drop(caller, Counter.BAD_HANDSHAKES);
    } catch (IOException | OutOfMemoryError gone) {
      forget(caller);
      caller.socket.close();
    }
  }

  private void drop(Caller caller, Counter reason) {
    if (forget(caller)) {
      device.count(reason);
      caller.socket.close();
    }
  }

  private boolean forget(Caller caller) {
    caller.deadline.cancel();
    return callers.remove(caller);
  }
}
