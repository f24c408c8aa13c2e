package io.verbs4j.soak;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;

/** Connects queue pairs that are both in this process. */
final class LocalConnections {
  private LocalConnections() {}

  /** The caller's connection, and then the listener's. Returns when both can send. */
  static List<Connection> connect(QueuePair caller, Listener listener, QueuePair called)
      throws RdmaException, InterruptedException {
    Duration timeout = Watchdog.scaled(Watchdog.PATIENCE);
    Connection calling =
        caller.device().newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
    try (var _ = Watchdog.expect("connecting a pair")) {
      calling.resolve(listener.address(), timeout);
      calling.startConnect(caller, timeout);
      Connection answering =
          Objects.requireNonNull(listener.await(timeout), "no request came")
              .accept(called, timeout);
      Watchdog.await("establishing a pair", calling::isConnected);
      return List.of(calling, answering);
    } catch (RdmaException e) {
      calling.close();
      throw e;
    }
  }
}
