package io.verbs4j;

import io.verbs4j.connecting.Handshake;
import io.verbs4j.connecting.Handshake.State;
import io.verbs4j.connecting.Multicast;
import io.verbs4j.connecting.Negotiation;
import io.verbs4j.connecting.Patience;
import io.verbs4j.connecting.SharedEvents;
import io.verbs4j.queues.QueuePairControl;
import io.verbs4j.spi.AcceptingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.support.HostPort;
import io.verbs4j.values.Checks;
import io.verbs4j.waiting.Deadline;
import io.verbs4j.waiting.Latch;
import io.verbs4j.waiting.Readiness;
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
  private final Handshake handshake;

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
        device.newConnectingDriver(space, settled.options(), connection.handshake));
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

  /**
   * A closed connection that stands for a device in an event about a listener, since every event
   * has a connection.
   */
  static Connection closed(Device device, PortSpace space) {
    Connection none = new Connection(device, space, ConnectionOptions.DEFAULT.patience(device));
    none.markClosed();
    return none;
  }

  /**
   * Starts to resolve an address, and returns at once. One event follows: {@code ADDRESS_RESOLVED}
   * or {@code ADDRESS_ERROR}.
   *
   * @throws IllegalArgumentException if the address is an unresolved host name
   * @throws IllegalStateException if the connection is closed, or past this step
   * @throws RdmaException if the step cannot be started
   */
  public void startResolveAddress(InetSocketAddress destination, Duration timeout)
      throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      handshake.resolveAddress(
          device.options().source(), Checks.resolved(destination), Deadline.bounded(timeout));
    }
  }

  /**
   * Starts to resolve the route, and returns at once. One event follows: {@code ROUTE_RESOLVED} or
   * {@code ROUTE_ERROR}.
   *
   * @throws IllegalStateException if the connection is closed, or has not just resolved its address
   * @throws RdmaException if the step cannot be started
   */
  public void startResolveRoute(Duration timeout) throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      handshake.resolveRoute(Deadline.bounded(timeout));
    }
  }

  /**
   * Starts to connect a queue pair that is in INIT, and returns at once. One event follows: {@code
   * ESTABLISHED}, {@code REJECTED}, {@code UNREACHABLE} or {@code CONNECT_ERROR}, or with manual
   * transitions {@code CONNECT_RESPONSE}. The queue pair stays the caller's to close.
   *
   * @throws IllegalArgumentException if the queue pair is of another device handle
   * @throws IllegalStateException if the connection is closed, or has not just resolved its route
   * @throws RdmaException if the request cannot be sent
   */
  public void startConnect(QueuePair queuePair, Duration timeout) throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      queuePair.checkUsableOn(device);
      handshake.connect(queuePair.control, Deadline.bounded(timeout));
    }
  }

  /**
   * Resolves an address and its route, and waits for the result.
   *
   * @throws RdmaException if the device does not reach the address, or the time runs out
   * @throws IllegalStateException if the connection is closed, or past this step
   * @throws InterruptedException if the thread is interrupted while it waits; the attempt is then
   *     ended
   */
  public Route resolve(InetSocketAddress destination, Duration timeout)
      throws RdmaException, InterruptedException {
    long deadline = Deadline.after(timeout);
    startResolveAddress(destination, timeout);
    finishStep(deadline, "resolving the address");
    startResolveRoute(Deadline.left(deadline));
    finishStep(deadline, "resolving the route");
    return route();
  }

  /**
   * Connects a queue pair that is in INIT once the route is resolved, and waits for the result. The
   * queue pair stays the caller's to close.
   *
   * @throws RdmaException if nothing listens, the peer rejects the request or the time runs out;
   *     {@link RdmaException#reason} says which
   * @throws IllegalStateException if the connection is closed, or has not just resolved its route
   * @throws InterruptedException if the thread is interrupted while it waits; the attempt is then
   *     ended
   */
  public void connect(QueuePair queuePair, Duration timeout)
      throws RdmaException, InterruptedException {
    long deadline = Deadline.after(timeout);
    startConnect(queuePair, timeout);
    finishStep(deadline, "connecting to " + HostPort.text(route().destination()));
  }

  /**
   * With manual transitions, the attributes for moving the queue pair to INIT, ready to receive or
   * ready to send: {@code rdma_init_qp_attr}. The last two need the peer's response.
   *
   * @throws IllegalStateException if the connection is closed, or has not come far enough
   * @throws RdmaException if the device refuses
   */
  public Attributes attributesFor(QueuePairState state) throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      return handshake.attributesFor(state);
    }
  }

  /**
   * With manual transitions, tells the peer that the queue pair is ready. No event follows.
   *
   * @throws IllegalStateException if the connection is closed, or the peer has not responded
   * @throws RdmaException if the connection has failed meanwhile
   */
  public void establish() throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      handshake.establish();
    }
  }

  /**
   * The connection's addresses, GIDs, partition key and MTU.
   *
   * @throws IllegalStateException if the route has not been resolved
   */
  public Route route() {
    synchronized (device.control) {
      return known(handshake.route(), "route");
    }
  }

  /**
   * The queue pair that was given to connect or accept. It can still be had after the connection
   * has ended.
   *
   * @throws IllegalStateException if neither has been started
   */
  public QueuePair queuePair() {
    synchronized (device.control) {
      return known(handshake.queuePair(), "queue pair").queuePair();
    }
  }

  /**
   * In the datagram port space, the queue pair that the look-up found.
   *
   * @throws IllegalStateException if no look-up has succeeded
   */
  public DatagramPeer datagramPeer() {
    synchronized (device.control) {
      return known(handshake.datagramPeer(), "datagram peer");
    }
  }

  /**
   * A copy of what the peer sent with its request or acceptance; empty until then. InfiniBand and
   * RoCE pad it with zeros to their limit, so it must carry its own length.
   */
  public byte[] privateData() {
    synchronized (device.control) {
      PeerOffer offer = handshake.offer();
      return offer == null ? new byte[0] : offer.privateData();
    }
  }

  /**
   * How many reads and atomics this end may have in flight, as negotiated.
   *
   * @throws IllegalStateException if the peer has not answered yet
   */
  public int initiatorDepth() {
    synchronized (device.control) {
      return Math.min(
          known(handshake.offer(), "peer").initiatorDepth(), handshake.options().initiatorDepth());
    }
  }

  /**
   * How many reads and atomics the peer may have in flight, as negotiated.
   *
   * @throws IllegalStateException if the peer has not answered yet
   */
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

  /** Whether the connection is established and has not ended. */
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

  /** The object that was {@linkplain #attach attached} to this connection, or null. */
  public @Nullable Object attachment() {
    return attachment;
  }

  /**
   * Attaches any object to this connection, for finding your own state from {@link
   * ConnectionEvent#connection}.
   */
  public void attach(@Nullable Object value) {
    attachment = value;
  }

  /**
   * Sends the connection's events, unread ones included, to another channel, or with null to none.
   */
  public void migrate(@Nullable EventChannel channel) {
    sendEventsTo(channel == null ? null : channel.events);
  }

  /**
   * Starts to join a multicast group, once its address is resolved; ends in {@code MULTICAST_JOIN}
   * or {@code MULTICAST_ERROR}. The queue pair is made ready, and unless it only sends, attached.
   *
   * @throws IllegalStateException if the connection or the queue pair is not a datagram one, the
   *     address is not resolved, or the group has been joined already
   * @throws RdmaException if the device lacks {@link Feature#MULTICAST}
   */
  public void startJoin(InetAddress group, QueuePair queuePair, boolean sendOnly, Duration timeout)
      throws RdmaException {
    beginJoin(group, queuePair, sendOnly, timeout);
  }

  /**
   * As {@link #startJoin}, but waits, and returns where to send to the group. If this throws, the
   * connection is not in the group.
   *
   * @throws RdmaException if the group cannot be joined in time
   * @throws InterruptedException if the thread is interrupted while it waits
   */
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

  /**
   * Leaves a multicast group, and detaches the queue pair from it. This does nothing for a group
   * that was not joined.
   *
   * @throws RdmaException if the device refuses
   */
  public void leave(InetAddress group) throws RdmaException {
    synchronized (device.control) {
      handshake.multicast().leave(group);
    }
  }

  /**
   * Ends the connection, or the attempt, without waiting for the peer. Outstanding requests
   * complete as flushed at both ends. Sends that have completed still arrive; call {@link
   * QueuePair#drain} first to be sure of the others. Calling this twice is harmless.
   */
  public void disconnect() {
    beforeClose();
    synchronized (device.control) {
      handshake.disconnect(null);
    }
  }

  /**
   * Waits until the connection has ended, whichever end ended it. {@link #failure} then says
   * whether it was orderly.
   *
   * @return false if the time ran out
   * @throws IllegalStateException if the connection is, or gets, closed
   * @throws InterruptedException if the thread is interrupted while it waits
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

  /** See {@link ConnectionRequest#startAccept}. */
  void startAccept(QueuePair queuePair, ConnectionOptions options, Duration timeout)
      throws RdmaException {
    synchronized (device.control) {
      handshake.checkNotWithdrawn("accept");
      checkOpen();
      queuePair.checkUsableOn(device);
      handshake.accept(queuePair.control, options.patience(device), Deadline.bounded(timeout));
    }
  }

  /** See {@link ConnectionRequest#attributesFor}. */
  Attributes attributesToAccept(QueuePairState state, ConnectionOptions options)
      throws RdmaException {
    synchronized (device.control) {
      checkOpen();
      return handshake.attributesToAccept(state, options.patience(device));
    }
  }

  /** See {@link ConnectionRequest#reject(byte[])}. A request that was withdrawn is only closed. */
  void reject(byte[] privateData) throws RdmaException {
    synchronized (device.control) {
      if (handshake.queuePair() != null || handshake.failure() == null) {
        checkOpen();
        handshake.reject(privateData);
      }
    }
    close();
  }

  /** See {@link ConnectionRequest#close}. */
  void closeUnlessAccepted() {
    synchronized (device.control) {
      if (handshake.queuePair() == null) {
        close();
      }
    }
    device.closeIfAbandoned();
  }

  void sendEventsTo(@Nullable SharedEvents channel) {
    handshake.events().migrate(channel);
  }

  /** Where the driver reports on this connection. */
  ConnectionSink sink() {
    return handshake;
  }

  Readiness readiness() {
    return handshake.ended();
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
