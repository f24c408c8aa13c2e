package io.verbs4j.testkit;

import io.verbs4j.Attributes;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.DatagramPeer;
import io.verbs4j.Limit;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.Route;
import io.verbs4j.spi.AcceptingDriver;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.LookUpDriver;
import io.verbs4j.spi.MulticastDriver;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.spi.QueuePairDriver;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Stands between core and the driver of a connection, in both directions and whatever its role.
 * Guarded by the control lock, except the volatile fields, which the other end and the queue pair
 * read.
 */
final class InjectingConnection
    implements ConnectingDriver, LookUpDriver, MulticastDriver, AcceptingDriver, ConnectionSink {
  private final InjectingDevice device;

  /** The other end, if that is in the same testbed. */
  volatile @Nullable InjectingConnection otherEnd;

  volatile @Nullable InjectingQueuePair queuePair;
  private final PortSpace space;
  private volatile @Nullable Route knownRoute;
  private volatile boolean isCut;
  private @Nullable ConnectionDriver real;
  private @Nullable ConnectionSink sink;
  private Leaks.@Nullable Entry entry;
  private boolean closed;

  InjectingConnection(InjectingDevice device, PortSpace space) {
    this.device = device;
    this.space = space;
  }

  boolean isOn(InjectingDevice other) {
    return device.equals(other);
  }

  boolean isPortDown() {
    return device.isPortDown();
  }

  void drive(ConnectionDriver driver) {
    real = driver;
  }

  void reportTo(ConnectionSink core) {
    sink = core;
    entry = device.track("connection");
    device.add(this);
  }

  /** Ends the connection at both ends as lost. Call with no lock held. */
  void cut() {
    InjectingConnection other = otherEnd;
    if (other != null) {
      // The real driver is about to disconnect, which the other end must not report as an orderly
      // end.
      other.isCut = true;
    }
    end(loss());
    if (other != null) {
      other.end(loss());
    }
  }

  void end(RdmaException cause) {
    synchronized (device.controlLock()) {
      if (!closed && queuePair != null) {
        sink().disconnected(cause);
      }
    }
  }

  void removed(RdmaException cause) {
    if (!closed) {
      sink().failed(ConnectionEvent.Type.DEVICE_REMOVAL, cause);
    }
  }

  /**
   * Pads private data to its limit on a strict device, since InfiniBand and RoCE do not report its
   * length.
   */
  PeerOffer padded(PeerOffer offer, Limit limit) {
    return new PeerOffer(
        padded(offer.privateData(), limit), offer.initiatorDepth(), offer.responderResources());
  }

  private byte[] padded(byte[] data, Limit limit) {
    return device.isStrict() && !space.isDatagram()
        ? Arrays.copyOf(data, (int) Math.max(data.length, device.strictLimit(limit)))
        : data;
  }

  @Override
  public @Nullable RdmaException timeoutCause() {
    return ((ConnectingDriver) real()).timeoutCause();
  }

  private static RdmaException loss() {
    return new RdmaException(Reason.PEER_LOST, "the connection was cut (injected)");
  }

  private ConnectionDriver real() {
    return Objects.requireNonNull(real);
  }

  private ConnectionSink sink() {
    return Objects.requireNonNull(sink);
  }

  private QueuePairDriver adopt(QueuePairDriver wrapped) {
    InjectingQueuePair own = (InjectingQueuePair) wrapped;
    if (!space.isDatagram()) {
      queuePair = own;
      own.connection = this;
    }
    return own.real;
  }

  private void findOtherEnd() {
    Route own = route();
    for (InjectingConnection other : device.testbedConnections()) {
      Route theirs = other.knownRoute;
      if (theirs != null
          && other.otherEnd == null
          && theirs.source().equals(own.destination())
          && theirs.destination().equals(own.source())) {
        otherEnd = other;
        other.otherEnd = this;
        return;
      }
    }
  }

  @Override
  public void resolveAddress(
      @Nullable InetSocketAddress source, InetSocketAddress destination, Duration timeout)
      throws RdmaException {
    if (device.isPortDown()) {
      failed(
          ConnectionEvent.Type.ADDRESS_ERROR,
          new RdmaException(Reason.UNREACHABLE, "the port is down (injected)"));
    } else {
      ((ConnectingDriver) real()).resolveAddress(source, destination, timeout);
    }
  }

  @Override
  public void resolveRoute(Duration timeout) throws RdmaException {
    ((ConnectingDriver) real()).resolveRoute(timeout);
  }

  @Override
  public Route route() {
    Route route = real().route();
    knownRoute = route;
    return route;
  }

  @Override
  public void connect(QueuePairDriver with, Duration timeout) throws RdmaException {
    ((ConnectingDriver) real()).connect(adopt(with), timeout);
  }

  @Override
  public void lookUp(QueuePairDriver with, Duration timeout) throws RdmaException {
    ((LookUpDriver) real()).lookUp(adopt(with), timeout);
  }

  @Override
  public Attributes attributesFor(QueuePairState state) throws RdmaException {
    return real().attributesFor(state);
  }

  @Override
  public void establish() throws RdmaException {
    ((ConnectingDriver) real()).establish();
  }

  @Override
  public void accept(QueuePairDriver with, ConnectionOptions options, Duration timeout)
      throws RdmaException {
    ((AcceptingDriver) real()).accept(adopt(with), options, timeout);
  }

  @Override
  public void reject(byte[] privateData) throws RdmaException {
    ((AcceptingDriver) real()).reject(privateData);
  }

  @Override
  public void disconnect() {
    real().disconnect();
  }

  @Override
  public void join(InetAddress group, boolean sendOnly, Duration timeout) throws RdmaException {
    ((MulticastDriver) real()).join(group, sendOnly, timeout);
  }

  @Override
  public void leave(InetAddress group) throws RdmaException {
    ((MulticastDriver) real()).leave(group);
  }

  @Override
  public void close() {
    closed = true;
    device.forget(this);
    real().close();
    Objects.requireNonNull(entry).closed();
  }

  @Override
  public void addressResolved() {
    sink().addressResolved();
  }

  @Override
  public void routeResolved() {
    sink().routeResolved();
  }

  @Override
  public void responded(PeerOffer offer) {
    findOtherEnd();
    sink().responded(padded(offer, Limit.ACCEPT_DATA_BYTES));
  }

  @Override
  public void lookedUp(DatagramPeer peer, byte[] privateData) {
    sink().lookedUp(peer, privateData);
  }

  @Override
  public void established() {
    sink().established();
  }

  @Override
  public void failed(ConnectionEvent.Type type, RdmaException cause) {
    if (cause.reason() == Reason.REJECTED) {
      cause.initPrivateData(padded(cause.privateData(), Limit.REJECT_DATA_BYTES));
    }
    sink().failed(type, cause);
  }

  @Override
  public void disconnected(@Nullable RdmaException cause) {
    sink().disconnected(isCut ? loss() : cause);
  }

  @Override
  public void joined(InetAddress group, DatagramPeer peer) {
    sink().joined(group, peer);
  }

  @Override
  public void joinFailed(InetAddress group, RdmaException cause) {
    sink().joinFailed(group, cause);
  }

  @Override
  public void inform(ConnectionEvent.Type type) {
    sink().inform(type);
  }
}
