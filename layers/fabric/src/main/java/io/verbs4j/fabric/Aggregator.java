package io.verbs4j.fabric;

import io.verbs4j.DeviceInfo;
import io.verbs4j.RdmaException;
import io.verbs4j.fabric.aggregation.Server;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.OwnName;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;

/**
 * A node of an aggregation tree, served by background threads. It reduces what its children send on
 * the way up and hands the result down. The tree is software: it drives no switch. Thread-safe.
 */
public final class Aggregator implements AutoCloseable {
  /** What an aggregator is doing, and has done. Immutable. */
  public interface Usage {
    /** The jobs that it serves now. */
    int jobs();

    /** Their groups. */
    int groups();

    /** Their connections, those to the parent included. */
    int connections();

    /** How many callers that had the secret it has turned away. */
    long refused();

    /** How many groups have ended in a failure. */
    long failed();

    /** How many bytes have gone into its reductions. */
    long bytesReduced();
  }

  private final Server server;
  private final Hub hub;

  private Aggregator(Server server) {
    this.server = server;
    hub = server.hub();
  }

  /** Listens and serves. Port 0 picks a free one. The parent need not be up until a group joins. */
  public static Aggregator start(InetSocketAddress address, AggregatorOptions options)
      throws RdmaException {
    if (address.equals(options.parent())) {
      throw new IllegalArgumentException("an aggregator cannot be its own parent");
    }
    Aggregator aggregator =
        new Aggregator(new Server(OwnName.toListenAt(address), options, options.secret()));
    aggregator.hub.start();
    return aggregator;
  }

  /** Its address, with the port that was bound. */
  public InetSocketAddress address() {
    return hub.address();
  }

  /** The devices that it listens on. */
  public List<DeviceInfo> devices() {
    return hub.devices();
  }

  /** Its counters. */
  public Usage usage() {
    try (var _ = hub.lock.hold()) {
      return server.usage();
    }
  }

  /**
   * Waits for it to be closed.
   *
   * @return false if the time ran out
   * @throws IllegalStateException if it has stopped because its devices failed
   */
  public boolean awaitClose(Duration timeout) throws InterruptedException {
    boolean ended = hub.awaitStop(timeout);
    try (var _ = hub.lock.hold()) {
      server.checkNotCrashed();
    }
    return ended;
  }

  /** Stops. The groups that it serves fail with an error that names it. */
  @Override
  public void close() {
    try (var _ = hub.lock.hold()) {
      server.stop();
    }
    hub.close();
  }
}
