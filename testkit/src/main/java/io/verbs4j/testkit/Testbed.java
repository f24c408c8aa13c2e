package io.verbs4j.testkit;

import io.verbs4j.DeviceOptions;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RdmaException;
import java.net.InetAddress;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/**
 * The devices of one test: it connects pairs, injects faults, and on closing checks for leaks. It
 * needs no JUnit. Thread-safe.
 */
public final class Testbed implements AutoCloseable {
  private final boolean strict;
  private final Leaks leaks = new Leaks();
  private final Set<InjectingConnection> connections = ConcurrentHashMap.newKeySet();
  private final DeviceOptions devices;
  private final long seed;
  private final SplittableRandom random;
  private final List<ConnectedPair> pairs = new CopyOnWriteArrayList<>();

  private Testbed(DeviceOptions devices, long seed, boolean strict) {
    this.devices = devices;
    this.seed = seed;
    this.strict = strict;
    random = new SplittableRandom(seed);
  }

  /**
   * Creates a testbed whose devices behave as usual until they are given faults. The caller must
   * close it.
   */
  public static Testbed of(DeviceOptions devices, long seed) {
    return new Testbed(devices, seed, false);
  }

  /**
   * Creates a testbed whose devices behave like the least forgiving NIC: tight limits, padded
   * private data, no waiting for a receive, and data that is read and placed late. The caller must
   * close it.
   */
  public static Testbed strict(DeviceOptions devices, long seed) {
    return new Testbed(devices, seed, true);
  }

  /** The seed that decides which requests get a fault. */
  public long seed() {
    return seed;
  }

  /**
   * Creates a simulated host, for code that opens its own devices with {@link Faults#options}. That
   * code must close them before the testbed closes.
   */
  public synchronized Faults newHost() {
    return new Faults(this, devices, random.split());
  }

  /**
   * Creates two hosts with a reliable connection between them, on the options' source address or
   * else on loopback, and waits until it is established. The testbed closes the pair.
   *
   * @throws RdmaException if no device opens, or the connection fails
   * @throws InterruptedException if the thread is interrupted
   */
  public ConnectedPair newPair() throws RdmaException, InterruptedException {
    return newPair(builder -> {});
  }

  /**
   * As {@link #newPair()}, with further choices for each of the two queue pairs.
   *
   * @throws RdmaException if no device opens, or the connection fails
   * @throws InterruptedException if the thread is interrupted
   */
  public ConnectedPair newPair(Consumer<QueuePairBuilder> choices)
      throws RdmaException, InterruptedException {
    Faults client = newHost();
    Faults server = newHost();
    InetAddress address =
        Objects.requireNonNullElse(devices.source(), InetAddress.getLoopbackAddress());
    ConnectedPair pair = ConnectedPair.connect(client, server, address, choices);
    leaks.exempt(client);
    leaks.exempt(server);
    pairs.add(pair);
    return pair;
  }

  /**
   * Closes the testbed's pairs, and checks for leaks.
   *
   * @throws AssertionError if anything else that was made on its hosts is still open, with the
   *     stack trace of its creation
   */
  @Override
  public void close() {
    AssertionError leaked = leaks.takeReport();
    pairs.forEach(ConnectedPair::close);
    pairs.clear();
    if (leaked != null) {
      throw leaked;
    }
  }

  boolean isStrict() {
    return strict;
  }

  Leaks.Entry track(Faults host, String kind) {
    return leaks.opened(host, kind);
  }

  /** The open connections of all hosts, in which each looks for its other end. */
  Set<InjectingConnection> connections() {
    return connections;
  }
}
