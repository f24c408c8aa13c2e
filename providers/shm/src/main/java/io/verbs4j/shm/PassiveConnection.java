package io.verbs4j.shm;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.spi.AcceptingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.support.HostPort;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The end of a managed connection that a listener got a request for. */
final class PassiveConnection extends ShmConnection implements AcceptingDriver {
  private final Offer request;
  private Duration keepalive = Duration.ZERO;
  private boolean accepting;

  PassiveConnection(
      ShmDevice device,
      PortSpace space,
      PeerSocket socket,
      @Nullable ShmLink link,
      Offer request,
      Route route) {
    super(device, space);
    this.socket = socket;
    this.link = link;
    this.request = request;
    this.route = route;
    peer = request;
    socket.handleWith(this);
  }

  void report(ListenerSink listener) {
    sink = listener.requested(this, request.asSeenByPeer());
    if (sink == null) {
      send(Message.of(Message.Type.BUSY));
      hangUp();
    }
  }

  @Override
  public Attributes attributesFor(QueuePairState state) {
    return super.attributesFor(state).with(Attribute.RETRY_COUNT, request.retryCount());
  }

  @Override
  public void accept(QueuePairDriver queuePair, ConnectionOptions options, Duration timeout)
      throws RdmaException {
    if (space.isDatagram()) {
      device.acceptLinks();
    }
    handOverLink(queuePair);
    send(
        Offer.of((ShmEndpoint) queuePair, sequence, options)
            .writeTo(Message.of(Message.Type.ACCEPT)));
    if (space.isDatagram()) {
      hangUp();
    } else {
      accepting = true;
      keepalive = options.keepalive();
      deadline.restart(timeout);
    }
  }

  @Override
  public void reject(byte[] privateData) {
    send(Message.of(Message.Type.REJECT).put(privateData));
    hangUp();
  }

  @Override
  void handle(Message message, ConnectionSink to) {
    if (message.type() != Message.Type.ESTABLISHED || !accepting) {
      throw new IllegalArgumentException(message.type() + " out of turn");
    }
    accepting = false;
    deadline.cancel();
    keepAlive(keepalive);
    to.established();
  }

  @Override
  void timedOut(ConnectionSink to) {
    if (accepting) {
      to.failed(
          ConnectionEvent.Type.UNREACHABLE,
          Failures.timedOut("accepting " + HostPort.text(route().destination())));
    }
  }
}
