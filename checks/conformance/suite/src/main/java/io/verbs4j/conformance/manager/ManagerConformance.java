package io.verbs4j.conformance.manager;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.EventChannel;
import io.verbs4j.Limit;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.conformance.harness.Bytes;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Terms;
import java.net.InetSocketAddress;
import java.util.Arrays;

/** The base of tests in which A connects to a listener at B, step by step. */
abstract class ManagerConformance extends Conformance {
  /** Has B listen, and gives each end a queue pair. */
  final InetSocketAddress listen() throws Exception {
    a.run(side -> side.build(Side.MAIN, Shape.DEFAULT));
    return b.call(side -> {
      side.build(Side.MAIN, Shape.DEFAULT);
      return side.put(side.device().listen(side.anyPort())).address();
    });
  }

  /** Starts to connect A's queue pair with the blocking call, which must succeed. */
  final Pending<Void> connecting(InetSocketAddress address, Terms terms) {
    return a.start(side ->
        side.put(
            side.queuePair()
                .connect(address, terms.apply(ConnectionOptions.DEFAULT), side.patience())));
  }

  /** Starts the blocking call, which must fail. */
  final Pending<RdmaException> failing(InetSocketAddress address) {
    return a.startCall(side ->
        assertThrows(
            RdmaException.class, () -> side.queuePair().connect(address, side.patience())));
  }

  /** Sends a message from A to B and one back, on the main queue pairs. */
  final void exchange() throws Exception {
    for (End[] way : new End[][] {{a, b}, {b, a}}) {
      way[1].run(side -> side.queuePair().postReceive(1, side.region(), 0, 64));
      way[0].run(side -> {
        Bytes.fill(side.region(), 64, 32, 7);
        side.queuePair().postSend(2, side.region(), 64, 32);
        side.sent(2);
      });
      way[1].run(side -> {
        side.received(1);
        Bytes.assertFilled(side.region(), 0, 32, 7);
      });
    }
  }

  /** Waits for a request at the main listener, and keeps it. */
  static ConnectionRequest request(Side side) throws InterruptedException {
    ConnectionRequest request = side.get(Listener.class).await(side.patience());
    assertThat(request).as("the request").isNotNull();
    return side.put(request);
  }

  /** Accepts the next request with the main queue pair. */
  static void accept(Side side) throws Exception {
    side.put(request(side).accept(side.queuePair(), side.patience()));
  }

  /** Creates an event channel and keeps it. */
  static EventChannel newChannel(Side side, String name) {
    return side.put(name, side.own(Rdma.newEventChannel()));
  }

  /** The next event of the main channel, which must be of this type. */
  static ConnectionEvent expect(Side side, ConnectionEvent.Type type) throws InterruptedException {
    ConnectionEvent event = side.get(EventChannel.class).await(side.patience());
    assertThat(event).as("the event %s", type).isNotNull();
    assertThat(event.type()).as("the type of %s", event).isEqualTo(type);
    return event;
  }

  static void expectNoEvent(Side side) throws InterruptedException {
    ConnectionEvent event = side.get(EventChannel.class).await(side.pause());
    if (event != null) {
      assertThat(event.type())
          .as("the type of %s", event)
          .isEqualTo(ConnectionEvent.Type.TIMEWAIT_EXIT);
    }
  }

  /** Starts a connection on a new main channel, and takes it as far as a resolved route. */
  static Connection resolved(
      Side side, PortSpace space, InetSocketAddress address, ConnectionOptions options)
      throws Exception {
    Connection connection = side.put(side.device().newConnection(space, options));
    connection.migrate(newChannel(side, Side.MAIN));
    connection.startResolveAddress(address, side.patience());
    assertThat(expect(side, ConnectionEvent.Type.ADDRESS_RESOLVED).connection())
        .isSameAs(connection);
    connection.startResolveRoute(side.patience());
    expect(side, ConnectionEvent.Type.ROUTE_RESOLVED);
    return connection;
  }

  /** Starts to connect the main queue pair, with events on a new main channel. */
  static void startConnect(Side side, InetSocketAddress address) throws Exception {
    resolved(side, PortSpace.RELIABLE, address, ConnectionOptions.DEFAULT)
        .startConnect(side.queuePair(), side.patience());
  }

  /** Private data may arrive with zeros after it. */
  static void assertPadded(byte[] received, byte[] sent) {
    assertThat(received)
        .hasSizeGreaterThanOrEqualTo(sent.length)
        .isEqualTo(Arrays.copyOf(sent, received.length));
  }

  static int limit(End end, Limit limit) throws Exception {
    return end.call(side -> (int) side.info().limit(limit));
  }
}
