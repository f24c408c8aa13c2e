package io.verbs4j;

import io.verbs4j.connecting.Handshake;
import io.verbs4j.connecting.Handshake.State;
import io.verbs4j.connecting.Multicast;
import io.verbs4j.connecting.Negotiation;
import io.verbs4j.connecting.Patience;
import io.verbs4j.queues.QueuePairControl;
import io.verbs4j.spi.AcceptingDriver;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.support.HostPort;
import io.verbs4j.values.Checks;
import io.verbs4j.waiting.Deadline;
import io.verbs4j.waiting.Latch;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One end of a connection that the connection manager makes: librdmacm's {@code rdma_cm_id}.
 *
 * <p>Most programs get one from {@link QueuePair#connect(InetSocketAddress, Duration)} or {@link
 * ConnectionRequest#accept}. To go step by step, use {@link Device#newConnection} and then either
 * the blocking calls, or {@link #migrate} it to an {@link EventChannel} and use the {@code start}
 * calls, each of which ends in one event by its timeout.
 *
 * <p>Thread-safe. When either end disconnects, closes or dies, both queue pairs are flushed.
 * Closing the connection leaves its queue pair open.
 */
public final class Connection extends Resource implements Waitable {
  final Handshake handshake;

  private volatile @Nullable Device owned;
  private volatile @Nullable Object attachment;

  private Connection(Device device, PortSpace space, Patience terms) {
    super(device, Kind.CONNECTION);
    handshake = new Handshake(this, space, terms, device.monitor);
  }

  static Connection active(Device device, PortSpace space, ConnectionOptions options)
      throws RdmaException {
    if (space.isDatagram()) {
      Checks.supported(device.info(), Feature.UNRELIABLE_DATAGRAM);
    }
    Patience settled = Negotiation.settle(space, options.patience(device), null);
    Connection connection = new Connection(device, space, settled);
    connection.handshake.beginActive(
        device.driver.newConnection(space, settled.options(), connection.handshake));
    return connection;
  }

  static Connection passive(
      Device device, Listener listener, AcceptingDriver driver, PeerOffer offer) {
    Connection connection =
        device.adopt(
            new Connection(device, listener.space, ConnectionOptions.DEFAULT.patience(device)));
    connection.handshake.beginPassive(driver, offer, listener.requests);
    return connection;
  }

  /** For an event that is about a listener, since every event has a connection. */
  static Connection closed(Device device, PortSpace space) {
    Connection none = new Connection(device, space, ConnectionOptions.DEFAULT.patience(device));
    none.markClosed();
    return none;
  }

  /** Starts to resolve an address; ends in {@code ADDRESS_RESOLVED} or {@code ADDRESS_ERROR}. */
  public void startResolveAddress(InetSocketAddress destination, Duration timeout)
      throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      handshake.resolveAddress(
          device.options.source(), Checks.resolved(destination), Deadline.bounded(timeout));
    }
  }

  /** Starts to resolve the route; ends in {@code ROUTE_RESOLVED} or {@code ROUTE_ERROR}. */
  public void startResolveRoute(Duration timeout) throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      handshake.resolveRoute(Deadline.bounded(timeout));
    }
  }

  /**
   * Starts to connect a queue pair that is in INIT; ends in {@code ESTABLISHED}, {@code REJECTED},
   * {@code UNREACHABLE} or {@code CONNECT_ERROR}, or with manual transitions in {@code
   * CONNECT_RESPONSE}.
   */
  public void startConnect(QueuePair queuePair, Duration timeout) throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      queuePair.checkUsableOn(device);
      handshake.connect(queuePair.control, Deadline.bounded(timeout));
    }
  }

  /** Resolves an address and its route, and waits for the result. */
  public Route resolve(InetSocketAddress destination, Duration timeout)
      throws RdmaException, InterruptedException {
    long deadline = Deadline.after(timeout);
    startResolveAddress(destination, timeout);
    finishStep(deadline, "resolving the address");
    startResolveRoute(Deadline.left(deadline));
    finishStep(deadline, "resolving the route");
    return route();
  }

  /** Connects a queue pair once the route is resolved, and waits for the result. */
  public void connect(QueuePair queuePair, Duration timeout)
      throws RdmaException, InterruptedException {
    long deadline = Deadline.after(timeout);
    startConnect(queuePair, timeout);
    finishStep(deadline, "connecting to " + HostPort.text(route().destination()));
  }

  /**
   * With manual transitions, the attributes for moving the queue pair to INIT, ready to receive or
   * ready to send: {@code rdma_init_qp_attr}. The last two need the peer's response.
   */
  public Attributes attributesFor(QueuePairState state) throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      return handshake.attributesFor(state);
    }
  }

  /** With manual transitions, tells the peer that the queue pair is ready. No event follows. */
  public void establish() throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      handshake.establish();
    }
  }

  /** The addresses, GIDs, partition key and MTU, once the route is resolved. */
  public Route route() {
    synchronized (device.control) {
      return known(handshake.route(), "route");
    }
  }

  /** Its queue pair, once it has started to connect or accept. */
  public QueuePair queuePair() {
    synchronized (device.control) {
      return known(handshake.queuePair(), "queue pair").queuePair();
    }
  }

  /** In the datagram port space, the queue pair that the look-up found. */
  public DatagramPeer datagramPeer() {
    synchronized (device.control) {
      return known(handshake.datagramPeer(), "datagram peer");
    }
  }

  /**
   * What the peer sent with its request or acceptance. InfiniBand and RoCE pad it with zeros to
   * their limit, so it must carry its own length.
   */
  public byte[] privateData() {
    synchronized (device.control) {
      PeerOffer offer = handshake.offer();
      return offer == null ? new byte[0] : offer.privateData();
    }
  }

  /** How many reads and atomics this end may have in flight, as negotiated. */
  public int initiatorDepth() {
    synchronized (device.control) {
      return Math.min(
          known(handshake.offer(), "peer").initiatorDepth(), handshake.options().initiatorDepth());
    }
  }

  /** How many reads and atomics the peer may have in flight, as negotiated. */
  public int responderResources() {
    synchronized (device.control) {
      return Math.min(
          known(handshake.offer(), "peer").responderResources(),
          handshake.options().responderResources());
    }
  }

  /** How long the peer may leave probes unanswered; zero if there are none. */
  public Duration keepalive() {
    synchronized (device.control) {
      return handshake.keepalive();
    }
  }

  /** Whether it is established and has not ended. */
  public boolean isConnected() {
    synchronized (device.control) {
      return handshake.state() == State.ESTABLISHED;
    }
  }

  /** Why it failed or was lost; null while it lives, and after an orderly disconnect. */
  public @Nullable RdmaException failure() {
    synchronized (device.control) {
      return handshake.failure();
    }
  }

  /** The user's object, if any. */
  public @Nullable Object attachment() {
    return attachment;
  }

  /** Sets the user's object, which is found again through {@link ConnectionEvent#connection}. */
  public void attach(@Nullable Object value) {
    attachment = value;
  }

  /** Sends its events, unread ones included, to another channel, or with null to none. */
  public void migrate(@Nullable EventChannel channel) {
    handshake.events().migrate(channel == null ? null : channel.events);
  }

  /**
   * Starts to join a multicast group, once its address is resolved; ends in {@code MULTICAST_JOIN}
   * or {@code MULTICAST_ERROR}. The queue pair is made ready, and unless it only sends, attached.
   */
  public void startJoin(InetAddress group, QueuePair queuePair, boolean sendOnly, Duration timeout)
      throws RdmaException {
    beginJoin(group, queuePair, sendOnly, timeout);
  }

  /** Joins a multicast group, waits, and returns where to send to it. If it throws, it has left. */
  public DatagramPeer join(InetAddress group, QueuePair queuePair, Duration timeout)
      throws RdmaException, InterruptedException {
    long deadline = Deadline.after(timeout);
    Multicast.Membership membership = beginJoin(group, queuePair, false, timeout);
    try {
      membership.await(deadline);
    } catch (InterruptedException e) {
      synchronized (device.control) {
        handshake.events().extract(membership::isOutcome);
        handshake.multicast().leaveQuietly(group);
      }
      throw e;
    }
    synchronized (device.control) {
      checkOpen();
      handshake.events().extract(membership::isOutcome);
      DatagramPeer peer = membership.peer();
      if (peer != null) {
        return peer;
      }
      leave(group);
      RdmaException failure = membership.failure();
      throw failure != null ? failure : Failures.timedOut("joining " + group.getHostAddress());
    }
  }

  /** Leaves a multicast group, if it has joined it. */
  public void leave(InetAddress group) throws RdmaException {
    synchronized (device.control) {
      handshake.multicast().leave(group);
    }
  }

  /**
   * Ends the connection, or the attempt, without waiting for the peer. Sends that have completed
   * still arrive; {@link QueuePair#drain} first to be sure of the others. Twice is harmless.
   */
  public void disconnect() {
    beforeClose();
    synchronized (device.control) {
      handshake.disconnect(null);
    }
  }

  /**
   * Waits for it to end, by either side's doing.
   *
   * @return false if the time ran out
   * @throws IllegalStateException if it is, or gets, closed
   */
  public boolean awaitDisconnect(Duration timeout) throws InterruptedException {
    boolean hasEnded = handshake.ended().await(Deadline.after(timeout));
    synchronized (device.control) {
      checkOpen();
      return hasEnded;
    }
  }

  /**
   * Disconnects and frees it. One that {@link Rdma#connect} made also {@linkplain Device#close
   * closes its device}, which may wait and throw.
   */
  @Override
  public void close() {
    super.close();
    Device device = owned;
    if (device != null && !Thread.holdsLock(device.control)) {
      device.close();
    }
  }

  void own(Device made) {
    owned = made;
  }

  /** Waits for the step under way, and throws if it failed. */
  void finishStep(long deadline, String what) throws RdmaException, InterruptedException {
    Latch step;
    synchronized (device.control) {
      step = handshake.step();
    }
    try {
      step.await(deadline);
    } catch (InterruptedException e) {
      disconnect();
      throw e;
    }
    synchronized (device.control) {
      checkOpen();
      handshake.conclude(step, what);
    }
  }

  private Multicast.Membership beginJoin(
      InetAddress group, QueuePair queuePair, boolean sendOnly, Duration timeout)
      throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      Checks.supported(device.info(), Feature.MULTICAST);
      queuePair.checkUsableOn(device);
      return handshake.multicast().join(group, queuePair, sendOnly, Deadline.bounded(timeout));
    }
  }

  private <T> T known(@Nullable T value, String what) {
    if (value == null) {
      throw new IllegalStateException(this + " has no " + what + " in state " + handshake.state());
    }
    return value;
  }

  @Override
  void beforeClose() {
    QueuePairControl attached;
    synchronized (device.control) {
      attached = handshake.queuePair();
    }
    if (attached != null) {
      attached.driver().prepareHalt();
    }
  }

  @Override
  void release() {
    markClosed();

    handshake.close();
  }
}
