package io.verbs4j.iwarp.io;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.iwarp.engine.Agreement;
import io.verbs4j.iwarp.engine.Counter;
import io.verbs4j.iwarp.engine.Negotiation;
import io.verbs4j.iwarp.engine.Stream;
import io.verbs4j.iwarp.wire.Startup;
import io.verbs4j.iwarp.wire.TerminateCode;
import io.verbs4j.soft.Routing;
import io.verbs4j.spi.Addresses;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.support.Headroom;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The end that connects: MPA's initiator. */
final class ActiveConnection extends TcpConnection implements ConnectingDriver {
  private static final Duration PAUSE_BEFORE_REDIAL = Duration.ofMillis(10);
  private static final int MOST_REDIALS = 100;

  private final ConnectionOptions options;
  private final Startup request;
  private final StartupReader reader = new StartupReader(false);
  private boolean binds;
  private boolean requested;
  private int redials;
  private int mappedPort = MapperQuery.NO_PORT;
  private @Nullable MapperQuery query;
  private @Nullable TcpEndpoint endpoint;
  private @Nullable Agreement agreement;

  ActiveConnection(IwarpDevice device, ConnectionOptions options, ConnectionSink sink) {
    super(device);
    this.options = options;
    this.sink = sink;
    request = Negotiation.request(device.preferences(), options);
  }

  @Override
  public void resolveAddress(
      @Nullable InetSocketAddress source, InetSocketAddress destination, Duration timeout) {
    ConnectionSink told = Objects.requireNonNull(sink);
    InetAddress peer = Routing.concrete(destination.getAddress());
    try {
      InetAddress local = Routing.sourceFor(peer);
      if (source != null && !source.getAddress().isAnyLocalAddress()) {
        local = source.getAddress();
        Routing.checkLocal(local);
      }
      if (!Routing.family(local).equals(Routing.family(peer))) {
        throw new RdmaException(
            Reason.ADDRESS_UNAVAILABLE, "the source and the destination differ in IP version");
      }
      binds = source != null;
      setRoute(
          new InetSocketAddress(local, source == null ? 0 : source.getPort()),
          new InetSocketAddress(peer, destination.getPort()));
    } catch (RdmaException e) {
      told.failed(ConnectionEvent.Type.ADDRESS_ERROR, e);
      return;
    }
    told.addressResolved();
  }

  @Override
  public void resolveRoute(Duration timeout) {
    Objects.requireNonNull(sink).routeResolved();
  }

  @Override
  public void connect(QueuePairDriver queuePair, Duration timeout) throws RdmaException {
    endpoint = (TcpEndpoint) queuePair;
    deadline.restart(timeout);
    dial();
  }

  private void dial() throws RdmaException {
    dial(open());
  }

  private void dial(TcpSocket socket) {
    socket.handTo(device.locked(this::proceed));
    try {
      socket.setTypeOfService(options.typeOfService());
      socket.channel.connect(
          mappedPort == MapperQuery.NO_PORT
              ? peer()
              : new InetSocketAddress(peer().getAddress(), mappedPort));
    } catch (IOException e) {
      if (route().source().getPort() == 0 || !SocketFailures.isPairInUse(e)) {
        connectFailed(socket, e);
      } else if (++redials > MOST_REDIALS) {
        fail(SocketFailures.pairInUse(route().source(), peer(), e));
      } else {
        // The last connection between the two ports takes a round trip to close.
        socket.close();
        device.controlTimer(this::redial).restart(PAUSE_BEFORE_REDIAL);
      }
      return;
    }
    proceed();
  }

  /**
   * Handles a failed TCP connect. A refusal may come from a host whose NIC listens on another port,
   * so the port mapper may be asked next.
   */
  private void connectFailed(TcpSocket socket, IOException cause) {
    RdmaException failure = SocketFailures.cannotConnect(peer(), cause);
    if (failure.reason() != Reason.NO_LISTENER
        || query != null
        || !device.preferences().askMapper()
        || Addresses.isLocal(peer().getAddress())) {
      fail(failure);
      return;
    }
    socket.close();
    try {
      // The peer's kernel keeps what it is told of the caller until that very port connects.
      binds = true;
      TcpSocket next = open();
      InetSocketAddress source = (InetSocketAddress) next.channel.getLocalAddress();
      query = new MapperQuery(device, source, peer(), port -> takeMappedPort(next, port));
    } catch (IOException e) {
      failure.addSuppressed(e);
      fail(failure);
    }
  }

  private boolean awaitsMapper() {
    return query != null && mappedPort == MapperQuery.NO_PORT;
  }

  private void takeMappedPort(TcpSocket socket, int port) {
    mappedPort = port;
    if (port == MapperQuery.NO_PORT) {
      fail(SocketFailures.noListener(peer()));
    } else {
      dial(socket);
    }
  }

  @Override
  void endHandshake() {
    if (query != null) {
      query.close();
    }
  }

  private void redial() {
    try {
      if (sink != null) {
        dial();
      }
    } catch (RdmaException e) {
      fail(e);
    }
  }

  @Override
  public void establish() throws RdmaException {
    startStream(Objects.requireNonNull(endpoint), Objects.requireNonNull(agreement), options);
  }

  @Override
  void expire() {
    if (agreement == null) {
      fail(timeoutCause());
    }
  }

  @Override
  public RdmaException timeoutCause() {
    if (awaitsMapper()) {
      // The host has refused the connection.
      return SocketFailures.noListener(peer());
    }
    return requested ? SocketFailures.unanswered(peer()) : SocketFailures.timedOut(peer());
  }

  @Override
  void confirm() {}

  private TcpSocket open() throws RdmaException {
    TcpSocket socket;
    try {
      Headroom.DESCRIPTORS.takeOne();
      socket =
          new TcpSocket(SocketChannel.open(Routing.family(peer().getAddress())), device.waiter());
    } catch (IOException | UnsupportedOperationException e) {
      throw SocketFailures.noSocket(e);
    }
    heldSocket = socket;
    if (binds) {
      try {
        // Without this, TCP's time-wait would hold a chosen port for a minute after its connection.
        socket.channel.setOption(
            StandardSocketOptions.SO_REUSEADDR, route().source().getPort() != 0);
        socket.channel.bind(route().source());
      } catch (IOException e) {
        throw SocketFailures.cannotBind(route().source(), e);
      }
    }
    return socket;
  }

  private void proceed() {
    TcpSocket socket = heldSocket;
    if (socket == null
        || agreement != null
        || awaitsMapper()
        || (!requested && !finishConnecting(socket))) {
      return;
    }
    try {
      if (!requested) {
        requested = true;
        socket.send(request);
        socket.watch(SelectionKey.OP_READ);
        return;
      }
      Startup reply = reader.read(socket);
      if (reply != null) {
        takeReply(socket, reply);
      }
    } catch (IOException e) {
      if (e instanceof ProtocolException) {
        device.count(Counter.BAD_HANDSHAKES);
        fail(SocketFailures.brokenHandshake(peer(), e));
      } else {
        fail(SocketFailures.hungUp(peer(), e));
      }
    }
  }

  private boolean finishConnecting(TcpSocket socket) {
    try {
      if (!socket.channel.finishConnect()) {
        socket.watch(SelectionKey.OP_CONNECT);
        return false;
      }
      InetSocketAddress local = (InetSocketAddress) socket.channel.getLocalAddress();
      // TCP connects a socket to itself if it happens to be given the port that it asks for.
      if (local.equals(peer())) {
        fail(SocketFailures.noListener(peer()));
        return false;
      }
      setRoute(local, peer());
      return true;
    } catch (IOException e) {
      connectFailed(socket, e);
      return false;
    }
  }

  private void takeReply(TcpSocket socket, Startup reply) throws ProtocolException {
    if (reply.kind() == Startup.Kind.REJECTION) {
      fail(Failures.rejected(peer(), -SocketFailures.ECONNREFUSED, reply.privateData()));
      return;
    }
    if (!Negotiation.understands(reply)) {
      throw new ProtocolException("it speaks MPA revision " + reply.revision());
    }
    Agreement agreed = Agreement.of(request, reply, true);
    TerminateCode objection = Negotiation.objection(request, reply);
    if (objection != null) {
      heldSocket = null;
      device.count(Counter.TERMINATES_SENT);
      device.closeAfterSending(socket, Stream.refusal(agreed, objection));
      throw new ProtocolException(
          "its reply drew Terminate with " + TerminateCode.describe(objection.bits()));
    }
    agreement = agreed;
    deadline.cancel();
    socket.watch(0);
    Objects.requireNonNull(sink).responded(Negotiation.offerOf(reply));
  }
}
