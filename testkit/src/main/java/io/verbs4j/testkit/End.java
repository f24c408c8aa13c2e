package io.verbs4j.testkit;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.READ_SINK;
import static io.verbs4j.Access.REMOTE_ATOMIC;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;

import io.verbs4j.Access;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.spi.Opcodes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One end of a {@link ConnectedPair}. The testbed closes the device, queue pair, connection and
 * region given here; the test must close whatever else it creates from them. Any thread may use it.
 */
public final class End {
  /** The size of {@link #region}. */
  public static final int REGION_BYTES = 64 << 10;

  static final Duration PATIENCE = Duration.ofSeconds(30);

  private final Faults faults;
  private final Device device;
  private final MemoryRegion region;
  private final QueuePair queuePair;
  private @Nullable Connection connection;
  private @Nullable RemoteRegion peerRegion;

  End(Faults faults, Device device, Consumer<QueuePairBuilder> choices) throws RdmaException {
    this.faults = faults;
    this.device = device;
    ProtectionDomain domain = device.defaultDomain();
    List<Access> rights =
        new ArrayList<>(List.of(LOCAL_WRITE, READ_SINK, REMOTE_READ, REMOTE_WRITE));
    if (device.info().has(Feature.ATOMICS)) {
      rights.add(REMOTE_ATOMIC);
    }
    region = domain.allocate(REGION_BYTES, rights.toArray(Access[]::new));
    QueuePairBuilder builder = domain.queuePair();
    Opcodes.FEATURES_TO_REQUIRE.stream().filter(device.info()::has).forEach(builder::require);
    choices.accept(builder);
    queuePair = builder.build();
  }

  void connected(Connection made, End peer) {
    connection = made;
    peerRegion = peer.region().remote();
  }

  /** The faults to inject at this end. */
  public Faults faults() {
    return faults;
  }

  /** This end's device handle. */
  public Device device() {
    return device;
  }

  /** The protection domain of this end's queue pair and region. */
  public ProtectionDomain domain() {
    return queuePair.domain();
  }

  /**
   * This end's connected queue pair, built with the immediates, atomics and windows that the device
   * has.
   */
  public QueuePair queuePair() {
    return queuePair;
  }

  /** This end's connection. */
  public Connection connection() {
    return Objects.requireNonNull(connection);
  }

  /**
   * A region of {@link #REGION_BYTES}, zeroed at first, for any local or remote use. It is freed
   * with the testbed.
   */
  public MemoryRegion region() {
    return region;
  }

  /** The other end's {@link #region}. */
  public RemoteRegion peerRegion() {
    return Objects.requireNonNull(peerRegion);
  }

  /**
   * Waits for the next entry of the queue pair's send completion queue, and returns a copy. That
   * queue gets the receives too, unless the test chose other queues.
   *
   * @throws AssertionError if none comes in 30 s
   * @throws InterruptedException if the thread is interrupted
   */
  public Outcome awaitCompletion() throws InterruptedException {
    List<Outcome> taken = new ArrayList<>(1);
    if (queuePair
            .sendCompletions()
            .await(completion -> taken.add(Outcome.of(completion)), 1, PATIENCE)
        == 0) {
      throw new AssertionError(
          "nothing completed on " + queuePair + " in " + PATIENCE.toSeconds() + " s");
    }
    return taken.getFirst();
  }
}
