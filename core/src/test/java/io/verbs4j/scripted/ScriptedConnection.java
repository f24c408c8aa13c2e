package io.verbs4j.scripted;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.Gid;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.spi.QueuePairDriver;
import java.net.InetSocketAddress;
import java.time.Duration;

/** An active end whose every step ends at once, as the script says. */
final class ScriptedConnection implements ConnectingDriver {
  private record Resolved(
      InetSocketAddress source,
      InetSocketAddress destination,
      int port,
      Gid sourceGid,
      Gid destinationGid,
      int partitionKey,
      int mtu)
      implements Route {}

  private final ScriptedProvider.Script script;
  private final ConnectionSink sink;
  private Route route;

  ScriptedConnection(ScriptedProvider.Script script, ConnectionSink sink) {
    this.script = script;
    this.sink = sink;
  }

  private void step(String name, Runnable success, ConnectionEvent.Type failure) {
    try {
      script.run(name);
      success.run();
    } catch (RdmaException e) {
      sink.failed(failure, e);
    }
  }

  @Override
  public void resolveAddress(InetSocketAddress source, InetSocketAddress peer, Duration timeout) {
    Gid gid = Gid.of(peer.getAddress());
    route = new Resolved(source != null ? source : peer, peer, 1, gid, gid, 0xFFFF, 1024);
    step("address", sink::addressResolved, ConnectionEvent.Type.ADDRESS_ERROR);
  }

  @Override
  public void resolveRoute(Duration timeout) {
    step("route", sink::routeResolved, ConnectionEvent.Type.ROUTE_ERROR);
  }

  @Override
  public Route route() {
    return route;
  }

  @Override
  public void connect(QueuePairDriver queuePair, Duration timeout) {
    step(
        "connect",
        () -> sink.responded(new PeerOffer(new byte[0], 1, 1)),
        ConnectionEvent.Type.CONNECT_ERROR);
  }

  @Override
  public Attributes attributesFor(QueuePairState state) {
    return Attributes.of(Attribute.PATH, AddressPath.to(route.destinationGid()))
        .with(Attribute.PATH_MTU, route.mtu())
        .with(Attribute.PEER_NUMBER, 1)
        .with(Attribute.RECEIVE_SEQUENCE, 0)
        .with(Attribute.SEND_SEQUENCE, 0);
  }

  @Override
  public void establish() {}

  @Override
  public void disconnect() {}

  @Override
  public void close() {}
}
