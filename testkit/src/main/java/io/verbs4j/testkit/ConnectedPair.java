package io.verbs4j.testkit;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.Failures;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Two ends of a reliable connection, in this process. Their {@link Testbed} closes them. Any thread
 * may use it.
 */
public final class ConnectedPair {
  private final End client;
  private final End server;

  private ConnectedPair(End client, End server) {
    this.client = client;
    this.server = server;
  }

  /** The end that connected. */
  public End client() {
    return client;
  }

  /** The end that accepted. */
  public End server() {
    return server;
  }

  static ConnectedPair connect(
      Faults clientHost, Faults serverHost, InetAddress address, Consumer<QueuePairBuilder> choices)
      throws RdmaException, InterruptedException {
    List<Device> opened = new ArrayList<>();
    try {
      Device serving =
          Rdma.deviceFor(new InetSocketAddress(address, 0), firstProviderOf(serverHost));
      opened.add(serving);
      Device calling =
          Rdma.open(
              clientHost
                  .options()
                  .withProviders(serving.info().provider())
                  .withDevice(serving.info().name()));
      opened.add(calling);
      End server = new End(serverHost, serving, choices);
      End client = new End(clientHost, calling, choices);
      join(client, server, address);
      opened.clear();
      return new ConnectedPair(client, server);
    } finally {
      opened.forEach(Device::close);
    }
  }

  /**
   * Narrows the options to their first provider. Given a choice, shared memory would be passed over
   * while nothing listens.
   */
  private static DeviceOptions firstProviderOf(Faults host) throws RdmaException {
    try (Device first = Rdma.open(host.options())) {
      return host.options().withProviders(first.info().provider());
    }
  }

  private static void join(End client, End server, InetAddress address)
      throws RdmaException, InterruptedException {
    Connection calling =
        client.device().newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
    Connection serving;
    try (Listener listener = server.device().listen(new InetSocketAddress(address, 0))) {
      calling.resolve(listener.address(), End.PATIENCE);
      calling.startConnect(client.queuePair(), End.PATIENCE);
      ConnectionRequest request = listener.await(End.PATIENCE);
      if (request == null) {
        throw Objects.requireNonNullElse(calling.failure(), Failures.timedOut("connecting a pair"));
      }
      serving = request.accept(server.queuePair(), End.PATIENCE);
    }
    try (EventChannel events = Rdma.newEventChannel()) {
      calling.migrate(events);
      try {
        events.await(End.PATIENCE);
      } finally {
        calling.migrate(null);
      }
    }
    if (!calling.isConnected()) {
      throw Objects.requireNonNullElse(calling.failure(), Failures.timedOut("connecting a pair"));
    }
    client.connected(calling, server);
    server.connected(serving, client);
  }

  void close() {
    try {
      client.device().close();
    } finally {
      server.device().close();
    }
  }
}
