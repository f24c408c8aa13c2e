package io.verbs4j.shm;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Gid;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.soft.SoftRoute;
import io.verbs4j.soft.Timer;
import io.verbs4j.spi.ConnectionDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.QueuePairDriver;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What both ends of a managed connection share. It owns the socket, and the link until a queue pair
 * takes that over. Guarded by the control lock.
 */
abstract class ShmConnection implements ConnectionDriver, PeerSocket.Handler {
  private static final int MANAGED_QUEUE_KEY = 0x0123_4567;

  final ShmDevice device;
  final PortSpace space;
  final int sequence = Names.randomSequence();
  final Timer deadline;
  @Nullable ConnectionSink sink;
  @Nullable PeerSocket socket;
  @Nullable ShmLink link;
  @Nullable Offer peer;
  @Nullable Route route;
  int typeOfService;
  private @Nullable Keepalive keepalive;

  ShmConnection(ShmDevice device, PortSpace space) {
    this.device = device;
    this.space = space;
    deadline = new Timer(device.reactor(), () -> tell(this::timedOut));
  }

  /** A message of the handshake has come. */
  abstract void handle(Message message, ConnectionSink to);

  /** Called when the deadline has passed, unless the step that it was for has just ended. */
  abstract void timedOut(ConnectionSink to);

  /** The socket has ended. */
  void lost(@Nullable RdmaException cause, ConnectionSink to) {
    to.disconnected(cause);
  }

  /** Reports from the reactor, unless the socket has been given up meanwhile. */
  final void tell(Consumer<ConnectionSink> report) {
    synchronized (device.controlLock()) {
      if (sink != null && socket != null) {
        report.accept(sink);
      }
    }
  }

  final void send(Message message) {
    if (socket != null) {
      socket.send(message);
    }
  }

  final void handOverLink(QueuePairDriver queuePair) {
    ShmLink made = link;
    link = null;
    if (made != null) {
      ((ConnectedEndpoint) queuePair).attach(made);
    }
  }

  final void keepAlive(Duration patience) {
    if (!patience.isZero() && socket != null) {
      keepalive =
          new Keepalive(device, socket, patience, cause -> tell(to -> to.disconnected(cause)));
    }
  }

  /** Frees the socket and whatever else is left, with nothing more said. */
  final void hangUp() {
    deadline.cancel();
    if (keepalive != null) {
      keepalive.stop();
    }
    if (link != null) {
      link.close();
    }
    if (socket != null) {
      socket.close();
    }
    link = null;
    socket = null;
  }

  @Override
  public final void received(Message message, @Nullable MemoryFile file) {
    tell(to -> {
      if (message.type() != Message.Type.PONG) {
        handle(message, to);
      } else if (keepalive != null) {
        keepalive.answered();
      }
    });
  }

  @Override
  public final void ended(@Nullable RdmaException cause) {
    tell(to -> {
      lost(cause, to);
      hangUp();
    });
  }

  @Override
  public final Route route() {
    // Each handle has its own GID, so the peer's is known only once its offer has come.
    Route known = Objects.requireNonNull(route);
    return peer == null
        ? known
        : new SoftRoute(known.source(), known.destination(), device.gid(), peer.gid(), known.mtu());
  }

  @Override
  public Attributes attributesFor(QueuePairState state) {
    Attributes own =
        Attributes.of(Attribute.SEND_SEQUENCE, sequence)
            .with(Attribute.QUEUE_KEY, MANAGED_QUEUE_KEY);
    if (peer == null) {
      return own;
    }
    // No device has this GID, so the queue pair waits for the connection's link and does not make
    // one itself.
    AddressPath path =
        AddressPath.to(Gid.of(route().destination().getAddress())).withTrafficClass(typeOfService);
    return own.with(Attribute.PATH, path)
        .with(Attribute.PATH_MTU, ShmDevice.MTU)
        .with(Attribute.PEER_NUMBER, peer.number())
        .with(Attribute.RECEIVE_SEQUENCE, peer.sequence())
        .with(Attribute.RNR_RETRY_COUNT, peer.rnrRetryCount());
  }

  @Override
  public final void disconnect() {
    send(Message.of(Message.Type.GOODBYE));
    hangUp();
  }

  @Override
  public final void close() {
    hangUp();
    sink = null;
  }
}
