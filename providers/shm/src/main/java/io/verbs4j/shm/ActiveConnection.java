package io.verbs4j.shm;

import io.verbs4j.AddressPath;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.DatagramPeer;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.soft.ListenerNames;
import io.verbs4j.soft.Routing;
import io.verbs4j.soft.linux.SystemFailures;
import io.verbs4j.spi.Addresses;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.LookUpDriver;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.support.HostPort;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The end of a managed connection that makes the request. */
final class ActiveConnection extends ShmConnection implements ConnectingDriver, LookUpDriver {
  // InfiniBand's reasons for a rejection, and for the refusal of a datagram look-up.
  private static final int NO_RESOURCES = 3;
  private static final int INVALID_SERVICE = 8;
  private static final int CONSUMER_REJECTED = 28;
  private static final int LOOKUP_UNSUPPORTED = 1;
  private static final int LOOKUP_REJECTED = 2;

  private record Found(AddressPath path, int queuePairNumber, int queueKey)
      implements DatagramPeer {}

  private final ConnectionOptions options;
  private final ConnectionSink owner;
  private @Nullable QueuePairDriver queuePair;

  ActiveConnection(
      ShmDevice device, PortSpace space, ConnectionOptions options, ConnectionSink sink) {
    super(device, space);
    this.options = options;
    this.sink = sink;
    owner = sink;
    typeOfService = options.typeOfService();
  }

  @Override
  public void resolveAddress(
      @Nullable InetSocketAddress source, InetSocketAddress destination, Duration timeout)
      throws RdmaException {
    if (source != null) {
      Routing.checkLocal(source.getAddress());
    }
    if (!Addresses.isLocal(destination.getAddress())) {
      owner.failed(ConnectionEvent.Type.ADDRESS_ERROR, ShmDevice.onAnotherHost(destination));
      return;
    }
    InetSocketAddress target = ShmDevice.specific(destination);
    InetAddress host =
        source == null || source.getAddress().isAnyLocalAddress()
            ? target.getAddress()
            : source.getAddress();
    int port = ListenerNames.sourcePort(source);
    route = device.route(new InetSocketAddress(host, port), target);
    owner.addressResolved();
  }

  @Override
  public void resolveRoute(Duration timeout) {
    owner.routeResolved();
  }

  @Override
  public void connect(QueuePairDriver with, Duration timeout) throws RdmaException {
    queuePair = with;
    request(with, timeout, true);
  }

  @Override
  public void lookUp(QueuePairDriver with, Duration timeout) throws RdmaException {
    request(with, timeout, false);
  }

  private void request(QueuePairDriver with, Duration timeout, boolean linked)
      throws RdmaException {
    Message request =
        Message.of(Message.Type.REQUEST).put(route().source()).put(route().destination());
    Offer.of((ShmEndpoint) with, sequence, options).writeTo(request);
    try {
      PeerSocket dialled = dialListener();
      socket = dialled;
      if (dialled == null) {
        refusedForNoListener(owner);
        return;
      }
      if (linked) {
        link = ShmLink.call(dialled, request, ShmLink.Role.CALLER);
      } else {
        dialled.send(request);
      }
      dialled.handleWith(this);
      dialled.startReading(device);
      deadline.restart(timeout);
    } catch (RdmaException e) {
      owner.failed(ConnectionEvent.Type.CONNECT_ERROR, e);
    } catch (ErrnoException e) {
      if (e.errno() != Errno.EAGAIN) {
        throw SystemFailures.of("cannot connect to " + destination(), e);
      }
      refusedAsBusy(owner);
    }
  }

  private @Nullable PeerSocket dialListener() throws ErrnoException, RdmaException {
    for (String name : Names.LISTENERS.serving(space, route().destination())) {
      try {
        return device.dial(name);
      } catch (ErrnoException e) {
        if (e.errno() != Errno.ECONNREFUSED) {
          throw e;
        }
      }
    }
    return null;
  }

  @Override
  void handle(Message message, ConnectionSink to) {
    if (peer != null) {
      throw new IllegalArgumentException(message.type() + " after the acceptance");
    }
    switch (message.type()) {
      case ACCEPT -> accepted(Offer.read(message), to);
      case REJECT -> {
        int status = space.isDatagram() ? LOOKUP_REJECTED : CONSUMER_REJECTED;
        to.failed(refusal(), Failures.rejected(route().destination(), status, message.bytes()));
      }
      case BUSY -> refusedAsBusy(to);
      default -> throw new IllegalArgumentException(message.type() + " in answer to a request");
    }
  }

  private void accepted(Offer offer, ConnectionSink to) {
    peer = offer;
    deadline.cancel();
    if (space.isDatagram()) {
      hangUp();
      AddressPath path = AddressPath.to(offer.gid()).withTrafficClass(typeOfService);
      to.lookedUp(new Found(path, offer.number(), offer.queueKey()), offer.data());
    } else {
      handOverLink(Objects.requireNonNull(queuePair));
      to.responded(offer.asSeenByPeer());
    }
  }

  @Override
  public void establish() {
    send(Message.of(Message.Type.ESTABLISHED));
    keepAlive(options.keepalive());
  }

  @Override
  void timedOut(ConnectionSink to) {
    if (peer == null) {
      to.failed(
          ConnectionEvent.Type.UNREACHABLE, Failures.timedOut("connecting to " + destination()));
    }
  }

  @Override
  void lost(@Nullable RdmaException cause, ConnectionSink to) {
    if (peer == null && cause != null && cause.reason() == RdmaException.Reason.PEER_LOST) {
      // The listener closed, or its process ended, before the request was answered.
      refusedForNoListener(to);
    } else {
      to.disconnected(cause);
    }
  }

  private void refusedForNoListener(ConnectionSink to) {
    to.failed(
        refusal(),
        Failures.noListener(
            route().destination(), space.isDatagram() ? LOOKUP_UNSUPPORTED : INVALID_SERVICE));
  }

  private void refusedAsBusy(ConnectionSink to) {
    String problem = "the backlog of " + destination() + " is full";
    to.failed(
        refusal(),
        new RdmaException(
                RdmaException.Reason.OUT_OF_RESOURCES,
                problem,
                "try again, or have the server accept sooner",
                null)
            .initStatus(NO_RESOURCES));
  }

  private ConnectionEvent.Type refusal() {
    return space.isDatagram() ? ConnectionEvent.Type.UNREACHABLE : ConnectionEvent.Type.REJECTED;
  }

  private String destination() {
    return HostPort.text(route().destination());
  }
}
