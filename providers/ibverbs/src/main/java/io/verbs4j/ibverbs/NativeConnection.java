package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_EVENT_COMM_EST;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_OPTION_ID_ACK_TIMEOUT;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_OPTION_ID_TOS;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.DatagramPeer;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.Route;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import io.verbs4j.ibverbs.abi.SocketAddresses;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.AcceptingDriver;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.LookUpDriver;
import io.verbs4j.spi.MulticastDriver;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.spi.TimerCodes;
import io.verbs4j.support.HostPort;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An {@code rdma_cm_id} that has no queue pair, so that core makes each state transition. Guarded
 * by the control lock.
 */
final class NativeConnection
    implements ConnectingDriver, LookUpDriver, MulticastDriver, AcceptingDriver {
  private enum Phase {
    PREPARING,
    CONNECTING,
    ACCEPTING,
    CONNECTED,
    FAILED
  }

  private final PortSpace space;

  private final ConnectionManager manager;
  private final Adapter adapter;
  private final Groups groups;
  private ConnectionOptions options = ConnectionOptions.DEFAULT;
  private Phase phase = Phase.PREPARING;
  private long id;
  private int steps;
  private @Nullable ConnectionSink sink;
  private @Nullable InetSocketAddress destination;
  private @Nullable Route route;
  private @Nullable NativeQueuePair accepted;
  private EventThread.@Nullable Timer deadline;
  private Connectors.@Nullable Attempt attempt;

  private NativeConnection(ConnectionManager manager, PortSpace space, long id) {
    this.manager = manager;
    this.space = space;
    this.id = id;
    adapter = manager.adapter();
    groups = new Groups(manager);
    manager.add(id, this);
  }

  static NativeConnection active(
      ConnectionManager manager, PortSpace space, ConnectionOptions options, ConnectionSink sink)
      throws RdmaException {
    try {
      NativeConnection connection =
          new NativeConnection(manager, space, Ids.create(manager.channel, space));
      connection.options = options;
      connection.sink = sink;
      return connection;
    } catch (ErrnoException e) {
      throw ConnectionManager.unusable(e);
    }
  }

  /** Reports a request whose id is on the manager's channel. */
  static void passive(
      ConnectionManager manager, PortSpace space, ManagerEvent request, ListenerSink listener) {
    NativeConnection connection = new NativeConnection(manager, space, request.id());
    try {
      connection.route = Ids.route(request.id(), manager.adapter());
      connection.destination = connection.route.destination();
      connection.sink =
          listener.requested(connection, ReadDepths.ofRequest(connection.adapter, request.offer()));
    } catch (RdmaException e) {
      Errors.log(e);
    } finally {
      if (connection.sink == null) {
        manager.remove(request.id());
        Ids.refuse(request.id());
      }
    }
  }

  boolean isDatagram() {
    return space.isDatagram();
  }

  @Override
  public void resolveAddress(
      @Nullable InetSocketAddress source, InetSocketAddress peer, Duration timeout)
      throws RdmaException {
    destination = peer;
    adapter.checkAnyPortActive();
    try (Arena arena = Arena.ofConfined()) {
      if (options.typeOfService() != 0) {
        Ids.setOption(id, RDMA_OPTION_ID_TOS, options.typeOfService());
      }
      InetSocketAddress to = Reachability.withoutLoopback(manager.device, peer);
      InetSocketAddress own =
          source == null ? null : Reachability.withoutLoopback(manager.device, source);
      if (own == null && peer.getAddress().isLoopbackAddress()) {
        own = new InetSocketAddress(to.getAddress(), 0);
      }
      long from = own == null ? 0 : SocketAddresses.write(arena, own);
      Call.RDMA_RESOLVE_ADDR.status(id, from, SocketAddresses.write(arena, to), millis(timeout));
    } catch (ErrnoException e) {
      throw ConnectionFailures.unresolved(adapter, source, peer, e);
    }
    expect(ConnectionEvent.Type.ADDRESS_ERROR, "resolving", timeout);
  }

  @Override
  public void resolveRoute(Duration timeout) throws RdmaException {
    try {
      if (!adapter.iwarp && !space.isDatagram() && !options.ackTimeout().isZero()) {
        // The request carries this timeout to a peer whose state transitions librdmacm makes.
        Ids.setOption(id, RDMA_OPTION_ID_ACK_TIMEOUT, TimerCodes.ackCode(options.ackTimeout()));
      }
    } catch (ErrnoException e) {
      Errors.log(e);
    }
    try {
      Call.RDMA_RESOLVE_ROUTE.status(id, millis(timeout));
    } catch (ErrnoException e) {
      throw ConnectionFailures.unresolved(adapter, null, peer(), e);
    }
    expect(ConnectionEvent.Type.ROUTE_ERROR, "finding the route to", timeout);
  }

  @Override
  public Route route() {
    return Objects.requireNonNull(route);
  }

  @Override
  public void connect(QueuePairDriver driver, Duration timeout) throws RdmaException {
    NativeQueuePair queuePair = (NativeQueuePair) driver;
    queuePair.setPeerTakesWrites(true);
    if (adapter.iwarp) {
      connectInBackground(queuePair.nativeNumber, queuePair.hasSharedQueue());
    } else {
      try {
        Ids.offer(
            Call.RDMA_CONNECT, id, options, queuePair.nativeNumber, queuePair.hasSharedQueue());
      } catch (ErrnoException e) {
        throw Errors.of("connect to " + HostPort.text(peer()), e);
      }
    }
    phase = Phase.CONNECTING;
    expect(ConnectionEvent.Type.UNREACHABLE, "connecting to", timeout);
  }

  /** The kernel tells a look-up from a request by the port space. */
  @Override
  public void lookUp(QueuePairDriver driver, Duration timeout) throws RdmaException {
    connect(driver, timeout);
  }

  @Override
  public Attributes attributesFor(QueuePairState state) throws RdmaException {
    if (id == 0) {
      throw new RdmaException(Reason.DISCONNECTED, "the connection has ended");
    }
    if (adapter.iwarp) {
      return iwarpAttributes();
    }
    try {
      Attributes given = Ids.attributes(id, state);
      // Before the request has gone out, the kernel grants nothing, for want of the read depths.
      if (given.getOrDefault(Attribute.ACCESS, Set.of()).isEmpty()) {
        given = given.without(Attribute.ACCESS);
      }
      return Attributes.of(Attribute.SEND_SEQUENCE, 0).with(given);
    } catch (ErrnoException e) {
      throw ConnectionFailures.lost("prepare the connection with", peer(), e);
    }
  }

  @Override
  public void establish() throws RdmaException {
    try {
      if (!adapter.iwarp) {
        Call.RDMA_ESTABLISH.status(id);
      }
      phase = Phase.CONNECTED;
    } catch (ErrnoException e) {
      throw ConnectionFailures.lost("confirm the connection to", peer(), e);
    }
  }

  @Override
  public void accept(QueuePairDriver driver, ConnectionOptions chosen, Duration timeout)
      throws RdmaException {
    NativeQueuePair queuePair = (NativeQueuePair) driver;
    queuePair.setPeerTakesWrites(true);
    try {
      Ids.offer(Call.RDMA_ACCEPT, id, chosen, queuePair.nativeNumber, queuePair.hasSharedQueue());
    } catch (ErrnoException e) {
      throw ConnectionFailures.lost("accept", peer(), e);
    }
    if (!space.isDatagram()) {
      phase = Phase.ACCEPTING;
      accepted = queuePair;
      queuePair.onFirstMessage(() -> manager.execute(this::heardFromPeer));
      expect(ConnectionEvent.Type.UNREACHABLE, "accepting", timeout);
    }
  }

  @Override
  public void reject(byte[] privateData) throws RdmaException {
    try {
      Ids.reject(id, privateData);
    } catch (ErrnoException e) {
      // The peer has gone, so it needs no rejection.
      Errors.log(e);
    }
  }

  @Override
  public void disconnect() {
    endStep();
    if (space.isDatagram()) {
      return;
    }
    if (phase == Phase.CONNECTED) {
      Call.RDMA_DISCONNECT.quietly(id);
    } else {
      // Only destroying the id cancels an attempt to connect.
      destroy();
    }
  }

  @Override
  public void join(InetAddress group, boolean sendOnly, Duration timeout) throws RdmaException {
    groups.join(id, group, sendOnly, timeout, Objects.requireNonNull(sink));
  }

  @Override
  public void leave(InetAddress group) throws RdmaException {
    groups.leave(id, group);
  }

  @Override
  public void close() {
    endStep();
    destroy();
  }

  void handle(ManagerEvent event) {
    ConnectionSink to = Objects.requireNonNull(sink);
    ConnectionEvent.Type type = event.type();
    if (type == null) {
      return;
    }
    switch (type) {
      case MULTICAST_JOIN, MULTICAST_ERROR -> groups.handle(event, to);
      case ADDRESS_CHANGE, TIMEWAIT_EXIT -> to.inform(type);
      case ADDRESS_RESOLVED -> addressResolved(to);
      case ROUTE_RESOLVED -> routeResolved(to);
      case CONNECT_RESPONSE, ESTABLISHED -> answered(event, to);
      case DISCONNECTED -> {
        // Only disconnecting sends the reply that the peer waits for.
        phase = Phase.CONNECTED;
        to.disconnected(ConnectionFailures.ofDisconnect(event.status(), peer()));
      }
      default ->
          fail(
              type, ConnectionFailures.of(adapter, space, event, peer(), phase == Phase.ACCEPTING));
    }
  }

  private void addressResolved(ConnectionSink to) {
    endStep();
    long context = CmId.CONTEXT.get(id);
    if (context == adapter.context) {
      to.addressResolved();
    } else {
      fail(
          ConnectionEvent.Type.ADDRESS_ERROR,
          new RdmaException(
              Reason.UNREACHABLE,
              "%s is reached through %s, not %s"
                  .formatted(HostPort.text(peer()), Adapters.nameOfContext(context), adapter.name),
              "open the device with Rdma.deviceFor, or choose a source address",
              null));
    }
  }

  private void routeResolved(ConnectionSink to) {
    endStep();
    try {
      route = Ids.route(id, adapter);
      to.routeResolved();
    } catch (RdmaException e) {
      fail(ConnectionEvent.Type.ROUTE_ERROR, e);
    }
  }

  private void answered(ManagerEvent event, ConnectionSink to) {
    endStep();
    PeerOffer offer = event.offer();
    DatagramPeer datagramPeer = event.peer();
    if (datagramPeer != null) {
      to.lookedUp(datagramPeer, offer.privateData());
    } else if (phase == Phase.ACCEPTING) {
      phase = Phase.CONNECTED;
      to.established();
    } else if (phase == Phase.CONNECTING) {
      if (adapter.iwarp) {
        phase = Phase.CONNECTED;
      }
      to.responded(ReadDepths.ofReply(adapter, offer, options));
    }
  }

  /** Data has overtaken the peer's confirmation, which may be lost. */
  private void heardFromPeer() {
    if (id != 0 && phase == Phase.ACCEPTING) {
      Call.RDMA_NOTIFY.quietly(id, IBV_EVENT_COMM_EST);
    }
  }

  private void connectInBackground(int queuePair, boolean shared) {
    long connecting = id;
    ConnectionOptions offer = options;
    Runnable call =
        () -> {
          try {
            Ids.offer(Call.RDMA_CONNECT, connecting, offer, queuePair, shared);
          } catch (ErrnoException e) {
            manager.execute(() -> connectFailed(e.errno()));
          }
        };
    attempt = manager.startConnecting(call);
  }

  private void connectFailed(int errno) {
    if (id != 0) {
      handle(ConnectionFailures.asEvent(id, errno));
    }
  }

  /**
   * Placeholder attributes: iWARP has none of these, but core checks every state transition as
   * InfiniBand would.
   */
  private Attributes iwarpAttributes() {
    Route known = route();
    return Attributes.of(Attribute.PORT, known.port())
        .with(Attribute.PATH, AddressPath.to(known.destinationGid()).withPort(known.port()))
        .with(Attribute.PATH_MTU, known.mtu())
        .with(Attribute.PEER_NUMBER, 0)
        .with(Attribute.RECEIVE_SEQUENCE, 0)
        .with(Attribute.SEND_SEQUENCE, 0);
  }

  /** The kernel's own timeouts are not the caller's, and some steps have none. */
  private void expect(ConnectionEvent.Type otherwise, String step, Duration timeout) {
    ConnectionSink to = Objects.requireNonNull(sink);
    int serial = ++steps;
    deadline =
        manager.schedule(
            timeout,
            () -> {
              if (deadline != null && serial == steps) {
                endStep();
                to.failed(otherwise, Failures.timedOut(step + " " + HostPort.text(peer())));
              }
            });
  }

  private void endStep() {
    if (deadline != null) {
      manager.cancel(deadline);
      deadline = null;
    }
    if (accepted != null) {
      accepted.onFirstMessage(null);
      accepted = null;
    }
  }

  private void fail(ConnectionEvent.Type type, RdmaException cause) {
    endStep();
    phase = Phase.FAILED;
    Objects.requireNonNull(sink).failed(type, cause);
  }

  private void destroy() {
    long destroyed = id;
    if (destroyed == 0) {
      return;
    }
    id = 0;
    manager.remove(destroyed);
    Connectors.Attempt calling = attempt;
    if (calling != null) {
      calling.cancel();
    }
    Runnable destroy =
        () -> {
          if (calling != null) {
            calling.awaitEnd();
          }
          Call.RDMA_DESTROY_ID.quietly(destroyed);
        };
    if (adapter.iwarp && (phase == Phase.CONNECTING || phase == Phase.ACCEPTING)) {
      manager.disposeInBackground(destroy);
    } else {
      destroy.run();
    }
  }

  private InetSocketAddress peer() {
    return Objects.requireNonNull(destination);
  }

  private static long millis(Duration timeout) {
    return Math.clamp(timeout.toMillis(), 1, Integer.MAX_VALUE);
  }
}
