package io.verbs4j.roce.sim;

import io.verbs4j.AddressPath;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Gid;
import io.verbs4j.PortSpace;
import io.verbs4j.roce.engine.ActiveExchange;
import io.verbs4j.roce.engine.AddressedMessage;
import io.verbs4j.roce.engine.Manager;
import io.verbs4j.roce.engine.PassiveExchange;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.SoftRoute;
import io.verbs4j.spi.ConnectionSink;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/** A node's connection manager, on virtual time. */
public final class Office implements Manager.Host {
  /** The one port at which it may listen. */
  public static final int PORT = 7471;

  public final Manager manager;
  public Consumer<PassiveExchange> listener;
  public int mtu = Packet.MAX_PAYLOAD;

  private final Node node;
  private final Network network;
  private final Set<Long> alarms = new HashSet<>();

  public Office(Node node) {
    this.node = node;
    network = node.network;
    manager = new Manager(this, node.counters, network.random.split());
    node.mail = addressed -> manager.receive(addressed, network.now());
  }

  /** Starts to connect, or to look up, for a queue pair of this number. */
  public ActiveExchange call(
      Node peer, PortSpace space, int number, byte[] data, ConnectionSink sink) {
    SoftRoute route =
        new SoftRoute(
            new InetSocketAddress(node.gid.toAddress(), 40_000),
            new InetSocketAddress(peer.gid.toAddress(), PORT),
            node.gid,
            peer.gid,
            mtu);
    ActiveExchange call = new ActiveExchange(manager, route, space, options(data), sink);
    call.start(number, false, network.now(), 60 * Network.SECOND);
    return call;
  }

  public void accept(PassiveExchange answer, int number, byte[] data) {
    answer.accept(number, false, options(data), network.now(), 60 * Network.SECOND);
  }

  private static ConnectionOptions options(byte[] data) {
    return ConnectionOptions.DEFAULT
        .withPrivateData(data)
        .withInitiatorDepth(3)
        .withResponderResources(5);
  }

  @Override
  public void send(AddressedMessage addressed) {
    network.send(
        Datagram.sealed(
            addressed.from(), addressed.to(), 0, Datagram.bytesOf(addressed.message().toPacket())));
  }

  @Override
  public int mtu(Gid own) {
    return mtu;
  }

  @Override
  public AddressPath path(Gid own, Gid peer) {
    return AddressPath.to(peer);
  }

  @Override
  public Consumer<PassiveExchange> listenerFor(AddressedMessage request) {
    return request.destination().getPort() == PORT ? listener : null;
  }

  @Override
  public void expireBy(long time) {
    if (alarms.add(time)) {
      network.after(
          time - network.now(),
          () -> {
            alarms.remove(time);
            manager.expire(network.now());
          });
    }
  }
}
