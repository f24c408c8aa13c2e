package io.verbs4j.roce.io;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.DatagramPeer;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairType;
import io.verbs4j.Rdma;
import io.verbs4j.spi.ConnectingDriver;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.MulticastDriver;
import io.verbs4j.spi.Provider;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The blocking calls of the connection manager, where they need port spaces and multicast. */
class BlockingCallTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(20);
  private static final InetAddress HOST = InetAddress.ofLiteral("127.0.17.1");
  private static final InetAddress GROUP = InetAddress.ofLiteral("239.255.17.1");
  private static final InetAddress OTHER_GROUP = InetAddress.ofLiteral("239.255.17.2");
  private static final DeviceOptions ROCE =
      DeviceOptions.DEFAULT.withProviders("roce").withSource(HOST);

  private final AtomicBoolean losesTheNextJoin = new AtomicBoolean();

  @Test
  void aQueuePairConnectsInThePortSpaceOfItsDevice() throws Exception {
    DeviceOptions options = ROCE.withPortSpace(PortSpace.INFINIBAND);
    try (Device server = Rdma.open(options);
        Device client = Rdma.open(options)) {
      Listener listener = server.listen(new InetSocketAddress(HOST, 0));
      var accepting =
          new FutureTask<>(() -> {
            ConnectionRequest request = listener.take(TIMEOUT);
            return request.accept(server.defaultDomain().queuePair().build(), TIMEOUT);
          });
      Thread.startVirtualThread(accepting);

      client.defaultDomain().queuePair().build().connect(listener.address(), TIMEOUT);

      assertThat(accepting.get(20, SECONDS).isConnected()).isTrue();
    }
  }

  @Test
  void aJoinTakesOnlyItsOwnEvent() throws Exception {
    try (EventChannel events = Rdma.newEventChannel();
        Device device = Rdma.open(ROCE)) {
      QueuePair pair = datagrams(device);
      Connection connection = resolved(device);
      connection.migrate(events);

      connection.startJoin(OTHER_GROUP, pair, false, TIMEOUT);
      DatagramPeer joined = connection.join(GROUP, pair, TIMEOUT);

      ConnectionEvent event = events.poll();
      assertThat(event).isNotNull();
      assertThat(event.type()).isEqualTo(ConnectionEvent.Type.MULTICAST_JOIN);
      assertThat(event.group()).isNotEqualTo(joined);
      assertThat(events.poll()).isNull();
    }
  }

  @Test
  void anInterruptedJoinCanBeTriedAgain() throws Exception {
    try (Device device = Rdma.open(ROCE.withInterceptor(real -> lossy(Provider.class, real)))) {
      QueuePair pair = datagrams(device);
      Connection connection = resolved(device);
      losesTheNextJoin.set(true);

      Thread.currentThread().interrupt();
      assertThatThrownBy(() -> connection.join(GROUP, pair, TIMEOUT))
          .isInstanceOf(InterruptedException.class);

      assertThat(connection.join(GROUP, pair, TIMEOUT)).isNotNull();
    }
  }

  private static QueuePair datagrams(Device device) throws Exception {
    return device.defaultDomain().queuePair().type(QueuePairType.UNRELIABLE_DATAGRAM).build();
  }

  private static Connection resolved(Device device) throws Exception {
    Connection connection = device.newConnection(PortSpace.DATAGRAM, ConnectionOptions.DEFAULT);
    connection.resolve(new InetSocketAddress(GROUP, 0), TIMEOUT);
    return connection;
  }

  /** This provider joins at once, so a join must be lost for anyone to wait on it. */
  private <T> T lossy(Class<T> type, T real, Class<?>... roles) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            Stream.concat(Stream.of(type), Stream.of(roles)).toArray(Class<?>[]::new),
            (_, method, arguments) -> {
              if (method.getName().equals("join") && losesTheNextJoin.getAndSet(false)) {
                return null;
              }
              return switch (method.invoke(real, arguments)) {
                case DeviceDriver device -> lossy(DeviceDriver.class, device);
                case ConnectingDriver connection ->
                    lossy(ConnectingDriver.class, connection, MulticastDriver.class);
                case Object other -> other;
                case null -> null;
              };
            }));
  }
}
