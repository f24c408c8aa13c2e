package io.verbs4j.iwarp.io;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Gid;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.Route;
import io.verbs4j.iwarp.engine.Agreement;
import io.verbs4j.iwarp.engine.StreamLimits;
import io.verbs4j.soft.SoftRoute;
import io.verbs4j.soft.Timer;
import io.verbs4j.spi.ConnectionDriver;
import io.verbs4j.spi.ConnectionSink;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What the two ends of a connection have in common. Each holds the socket until the handshake is
 * over, and then passes on what the queue pair has to say of it. Guarded by the control lock.
 */
abstract sealed class TcpConnection implements ConnectionDriver
    permits ActiveConnection, PassiveConnection {
  final IwarpDevice device;
  final Timer deadline;

  /** Where events are reported; null once nothing more is to be reported. */
  @Nullable ConnectionSink sink;

  /** The socket, while the handshake has it. */
  @Nullable TcpSocket heldSocket;

  /** Set before the queue pair gets the socket. */
  boolean deliversAtClose;

  private final Timer news;
  private @Nullable Route route;
  private volatile boolean peerIsReady;
  private volatile boolean streamEnded;
  private volatile @Nullable RdmaException streamFailure;

  TcpConnection(IwarpDevice device) {
    this.device = device;
    deadline = device.controlTimer(this::expire);
    news = device.controlTimer(this::report);
  }

  /**
   * Called when the handshake's deadline has passed, even if the timer was cancelled just after.
   */
  abstract void expire();

  /** Called when the peer has sent its first message. May be called more than once. */
  abstract void confirm();

  /** Frees what else the handshake holds. May be repeated. */
  void endHandshake() {}

  /** From the queue pair, which must not take the control lock. */
  final void peerIsReady() {
    if (!peerIsReady) {
      peerIsReady = true;
      news.by(System.nanoTime());
    }
  }

  /** From the queue pair, which has given the socket up. */
  final void streamEnded(@Nullable RdmaException failure) {
    streamFailure = failure;
    streamEnded = true;
    news.by(System.nanoTime());
  }

  final void setRoute(InetSocketAddress local, InetSocketAddress peer) {
    route =
        new SoftRoute(
            local, peer, Gid.of(local.getAddress()), Gid.of(peer.getAddress()), IwarpDevice.MTU);
  }

  final InetSocketAddress peer() {
    return route().destination();
  }

  /** Passes the socket to the queue pair. */
  final void startStream(TcpEndpoint endpoint, Agreement agreement, ConnectionOptions options)
      throws RdmaException {
    TcpSocket socket = Objects.requireNonNull(heldSocket);
    // A queue pair that may not read can probe only a verbs4j peer.
    if (!options.keepalive().isZero() && endpoint.settings().initiatorDepth() == 0) {
      try {
        socket.keepAlive(options.keepalive());
      } catch (IOException e) {
        throw SocketFailures.brokenHandshake(peer(), e);
      }
    }
    StreamLimits terms =
        StreamLimits.of(
            device.preferences(),
            options,
            TcpSocket.segmentBytes(route().source()),
            TcpSocket.sureSegmentBytes(route().source(), peer()));
    deliversAtClose = options.deliveryAtClose();
    endpoint.attach(socket, agreement, terms, this);
    heldSocket = null;
  }

  /** Ends a handshake with the event that the kernel's manager has for the cause. */
  final void fail(RdmaException cause) {
    if (sink != null) {
      tell(sink, cause);
    }
    disconnect();
  }

  private void tell(ConnectionSink told, RdmaException cause) {
    if (cause.reason() == Reason.TIMED_OUT || cause.reason() == Reason.UNREACHABLE) {
      told.failed(ConnectionEvent.Type.UNREACHABLE, cause);
    } else if (this instanceof ActiveConnection && SocketFailures.isRefusal(cause)) {
      told.failed(ConnectionEvent.Type.REJECTED, cause);
    } else {
      told.failed(ConnectionEvent.Type.CONNECT_ERROR, cause);
    }
  }

  private void report() {
    // Read this first: a stream that has ended has already said whether the peer was ready.
    boolean ended = streamEnded;
    if (peerIsReady) {
      confirm();
    }
    if (ended && sink != null) {
      sink.disconnected(streamFailure);
    }
  }

  @Override
  public final Route route() {
    return Objects.requireNonNull(route);
  }

  /** Core wants the attributes of InfiniBand, though none has an effect. */
  @Override
  public final Attributes attributesFor(QueuePairState state) {
    if (state == QueuePairState.INIT) {
      return Attributes.NONE;
    }
    return Attributes.of(Attribute.PATH, AddressPath.to(route().destinationGid()))
        .with(Attribute.PATH_MTU, IwarpDevice.MTU)
        .with(Attribute.PEER_NUMBER, 0)
        .with(Attribute.RECEIVE_SEQUENCE, 0)
        .with(Attribute.SEND_SEQUENCE, 0);
  }

  @Override
  public final void disconnect() {
    sink = null;
    deadline.cancel();
    news.cancel();
    endHandshake();
    if (heldSocket != null) {
      heldSocket.close();
      heldSocket = null;
    }
  }

  @Override
  public final void close() {
    disconnect();
  }
}
