package io.verbs4j.fabric;

import io.verbs4j.DeviceInfo;
import io.verbs4j.RdmaException;
import io.verbs4j.fabric.aggregation.Server;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.OwnHostName;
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
    /** The number of jobs being served. */
    int jobs();

    /** The number of groups in those jobs. */
    int groups();

    /** The number of connections of those groups, including those to the parent. */
    int connections();

    /**
     * How many connections were refused although they had the secret, as when a quota was used up.
     */
    long refused();

    /** How many groups have ended in a failure. */
    long failed();

    /** How many bytes have gone into the aggregator's reductions. */
    long bytesReduced();
  }

  private final Server server;
  private final Hub hub;

  private Aggregator(Server server) {
    this.server = server;
    hub = server.hub();
  }

  /**
   * Starts to listen and serve, and returns at once. Port 0 picks a free port. The parent need not
   * be up until a group joins. The caller must close the aggregator.
   *
   * @throws RdmaException if it cannot listen on the address
   * @throws IllegalArgumentException if the address is the parent's
   */
  public static Aggregator start(InetSocketAddress address, AggregatorOptions options)
      throws RdmaException {
    if (address.equals(options.parent())) {
      throw new IllegalArgumentException("an aggregator cannot be its own parent");
    }
    Server server = new Server(OwnHostName.toListenAt(address), options, options.secret());
    Aggregator aggregator = new Aggregator(server);
    server.start();
    return aggregator;
  }

  /** The listening address, with the port that was bound. */
  public InetSocketAddress address() {
    return hub.address();
  }

  /** The devices that it listens on. */
  public List<DeviceInfo> devices() {
    return hub.devices();
  }

  /** A snapshot of the aggregator's counters. */
  public Usage usage() {
    try (var _ = hub.hold()) {
      return server.usage();
    }
  }

  /**
   * Waits until the aggregator is closed.
   *
   * @return false if the time ran out
   * @throws IllegalStateException if it has stopped because its devices failed
   * @throws InterruptedException if the thread is interrupted
   */
  public boolean awaitClose(Duration timeout) throws InterruptedException {
    boolean ended = hub.awaitStop(timeout);
    try (var _ = hub.hold()) {
      server.checkNotCrashed();
    }
    return ended;
  }

  /**
   * Stops the aggregator, waiting briefly to tell its peers. The groups that it serves fail with an
   * error that names it. Closing twice is harmless.
   */
  @Override
  public void close() {
    try (var _ = hub.hold()) {
      server.stop();
    }
    hub.close();
  }
}
