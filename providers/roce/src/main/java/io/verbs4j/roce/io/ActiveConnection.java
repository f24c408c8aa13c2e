package io.verbs4j.roce.io;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Gid;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.roce.engine.ActiveExchange;
import io.verbs4j.roce.engine.Destination;
import io.verbs4j.roce.engine.Exchange;
import io.verbs4j.roce.engine.Refusal;
import io.verbs4j.roce.wire.Envelope;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.ListenerNames;
import io.verbs4j.soft.Routing;
import io.verbs4j.soft.SoftRoute;
import io.verbs4j.soft.Timer;
import io.verbs4j.soft.linux.SystemFailures;
import io.verbs4j.spi.Addresses;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.LookUpDriver;
import io.verbs4j.spi.MulticastDriver;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.support.HostPort;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The end of a managed connection that makes the request. For a listener on this host, it first
 * asks the listener's {@link PresenceSocket} for the private address to send the request to.
 */
final class ActiveConnection extends RoceConnection
    implements ConnectingDriver, LookUpDriver, MulticastDriver {
  private final ConnectionOptions options;
  private final ConnectionSink owner;
  private final Timer probeDeadline;
  private @Nullable Route resolved;
  private boolean local;
  private @Nullable Probe probe;
  private @Nullable RoceEndpoint endpoint;

  ActiveConnection(
      RoceDevice device, PortSpace space, ConnectionOptions options, ConnectionSink sink) {
    super(device, space);
    this.options = options;
    this.sink = sink;
    owner = sink;
    probeDeadline = new Timer(device.reactor(), this::probeTimedOut);
  }

  @Override
  public void resolveAddress(
      @Nullable InetSocketAddress source, InetSocketAddress destination, Duration timeout)
      throws RdmaException {
    InetAddress chosen =
        source == null || source.getAddress().isAnyLocalAddress()
            ? device.options().address()
            : source.getAddress();
    if (chosen != null) {
      Routing.checkLocal(chosen);
    }
    int port = ListenerNames.sourcePort(source);
    InetAddress target = Routing.concrete(destination.getAddress());
    local =
        Addresses.isLocal(target) && !(LocalPorts.isExact(chosen) && LocalPorts.isExact(target));
    try {
      LocalPort localPort = localPortFor(chosen, target);
      boolean fits = chosen != null && !chosen.isAnyLocalAddress() && sameVersion(chosen, target);
      InetAddress own = !local ? localPort.address : fits && chosen != null ? chosen : target;
      resolved =
          new SoftRoute(
              new InetSocketAddress(own, port),
              new InetSocketAddress(target, destination.getPort()),
              localPort.gid,
              Gid.of(target),
              device.localPorts().mtu(localPort));
    } catch (RdmaException e) {
      owner.failed(ConnectionEvent.Type.ADDRESS_ERROR, e);
      return;
    }
    owner.addressResolved();
  }

  private LocalPort localPortFor(@Nullable InetAddress chosen, InetAddress target)
      throws RdmaException {
    if (local) {
      return device.localPorts().local();
    }
    LocalPort localPort;
    if (chosen != null && LocalPorts.isExact(chosen)) {
      localPort = device.localPorts().at(chosen);
    } else if (target.isMulticastAddress() || (chosen != null && chosen.isLoopbackAddress())) {
      localPort = device.localPorts().local();
    } else {
      localPort = device.localPorts().at(Routing.sourceFor(target));
    }
    boolean beyondHost = !target.isMulticastAddress() && !Addresses.isLocal(target);
    if (!sameVersion(localPort.address, target)
        || (beyondHost && localPort.address.isLoopbackAddress())) {
      throw Faults.cannotReach(localPort.address, target);
    }
    return localPort;
  }

  private static boolean sameVersion(InetAddress one, InetAddress other) {
    return Envelope.isIpv4(Gid.of(one)) == Envelope.isIpv4(Gid.of(other));
  }

  @Override
  public void resolveRoute(Duration timeout) {
    owner.routeResolved();
  }

  @Override
  public Route route() {
    return exchange != null ? exchange.route() : Objects.requireNonNull(resolved);
  }

  @Override
  public void connect(QueuePairDriver queuePair, Duration timeout) throws RdmaException {
    endpoint = (RoceEndpoint) queuePair;
    long deadline = System.nanoTime() + nanos(timeout);
    if (!local) {
      call(route().destinationGid(), deadline);
      return;
    }
    try {
      for (String name : device.listenerNames().serving(space, route().destination())) {
        probe =
            Probe.of(device, name, gid -> call(gid, deadline), _ -> refuse(Refusal.NO_LISTENER));
        if (probe != null) {
          probeDeadline.by(deadline);
          return;
        }
      }
      refuse(Refusal.NO_LISTENER);
    } catch (ErrnoException e) {
      if (e.errno() != Errno.EAGAIN) {
        throw SystemFailures.of("cannot connect to " + HostPort.text(route().destination()), e);
      }
      refuse(Refusal.BUSY);
    }
  }

  /** The manager's exchange tells a look-up from a request by the port space. */
  @Override
  public void lookUp(QueuePairDriver queuePair, Duration timeout) throws RdmaException {
    connect(queuePair, timeout);
  }

  private void call(Gid peer, long deadline) {
    endProbe();
    Route way = route();
    Route found = new SoftRoute(way.source(), way.destination(), way.sourceGid(), peer, way.mtu());
    ActiveExchange call =
        new ActiveExchange(device.managerDriver().manager(), found, space, options, owner);
    exchange = call;
    device.watchPeer(peer);
    RoceEndpoint own = Objects.requireNonNull(endpoint);
    long now = System.nanoTime();
    call.start(own.number(), own.queues().sharedQueue() != null, now, deadline - now);
  }

  private void refuse(Refusal why) {
    ActiveExchange.refuse(owner, space, route().destination(), why);
  }

  @Override
  public @Nullable RdmaException timeoutCause() {
    return exchange == null ? null : exchange.timeoutCause();
  }

  private void probeTimedOut() {
    synchronized (device.controlLock()) {
      if (probe != null) {
        String step = "connecting to " + HostPort.text(route().destination());
        owner.failed(ConnectionEvent.Type.UNREACHABLE, Failures.timedOut(step));
      }
    }
  }

  private void endProbe() {
    if (probe != null) {
      probeDeadline.cancel();
      probe.close();
      probe = null;
    }
  }

  @Override
  public void establish() {
    ((ActiveExchange) Objects.requireNonNull(exchange)).establish();
    keepAlive(Objects.requireNonNull(endpoint), options.keepalive());
  }

  @Override
  public void disconnect() {
    endProbe();
    super.disconnect();
  }

  @Override
  public void join(InetAddress group, boolean sendOnly, Duration timeout) {
    Gid own = route().sourceGid();
    if (!group.isMulticastAddress() || !sameVersion(group, own.toAddress())) {
      owner.joinFailed(group, Faults.cannotReach(own.toAddress(), group));
      return;
    }
    device.groupPorts.put(Gid.of(group), device.localPorts().withGid(own));
    var path =
        device.managerDriver().path(own, Gid.of(group)).withTrafficClass(options.typeOfService());
    owner.joined(group, new Destination(path, Packet.MULTICAST, Exchange.QUEUE_KEY));
  }

  @Override
  public void leave(InetAddress group) {
    device.groupPorts.remove(Gid.of(group));
  }
}
