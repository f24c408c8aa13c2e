package io.verbs4j.link.connect;

import io.verbs4j.CompletionField;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.Route;
import io.verbs4j.Transport;
import io.verbs4j.link.Frames;
import io.verbs4j.link.Link;
import io.verbs4j.link.Outbox;
import io.verbs4j.link.work.BackgroundTask;
import io.verbs4j.link.work.Deadlines;
import io.verbs4j.link.work.Worker;
import io.verbs4j.support.Durations;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A link and the verbs objects under it. Each has a completion queue of its own, so that it can
 * pass from one thread or event loop to another. For one thread at a time.
 */
public final class VerbsLink implements Worker.Source {
  private final LinkOptions options;
  private final CompletionQueue completions;
  private final Regions regions;
  private final QueuePair pair;
  private final boolean atomics;
  private final Deque<Runnable> undo = new ArrayDeque<>();
  private @Nullable VerbsWire wire;
  private @Nullable Route route;
  private boolean closing;
  private boolean onlyLastFrameIsLeft;
  private long lastFrameDue;
  private boolean whole = true;
  private byte[] note = {};
  private boolean destroyed;

  /** Makes only the queues that connecting needs. Buffers wait until the peer has been admitted. */
  VerbsLink(Device device, LinkOptions options) throws RdmaException {
    this.options = options;
    atomics = options.deviceAtomics() && device.info().has(Feature.ATOMICS);
    try {
      ProtectionDomain domain =
          options.sharesDomain() ? device.defaultDomain() : device.newProtectionDomain();
      if (!options.sharesDomain()) {
        undo.push(domain::close);
      }
      completions =
          device
              .completionQueue(Frames.SLOTS + Frames.DEPTH)
              .fields(CompletionField.LENGTH)
              .build();
      undo.push(completions::close);
      regions = new Regions(domain);
      undo.push(regions::close);
      undo.push(this::freeRings);
      QueuePairBuilder builder =
          domain
              .queuePair()
              .completions(completions)
              .depth(Frames.DEPTH, Frames.SLOTS)
              .require(Feature.RDMA_READ, Feature.RDMA_WRITE);
      pair = (atomics ? builder.require(Feature.ATOMICS) : builder).build();
      undo.push(pair::close);
    } catch (RdmaException | RuntimeException | Error e) {
      destroy();
      throw e;
    }
  }

  /** The link. */
  public Link link() {
    return Objects.requireNonNull(wire).link;
  }

  /** The queue pair, for requests of the layer's own. {@link Outbox#canPost} must admit each. */
  public QueuePair queuePair() {
    return pair;
  }

  /** The regions of its domain. */
  public Regions regions() {
    return regions;
  }

  /** The addresses of both ends. */
  public Route route() {
    return Objects.requireNonNull(route);
  }

  @Override
  public CompletionQueue waitable() {
    return completions;
  }

  @Override
  public boolean poll() {
    return !destroyed && link().poll();
  }

  /**
   * Polls and sleeps on the calling thread until a condition holds. Returns false if the deadline
   * comes first.
   */
  public boolean await(BooleanSupplier condition, long deadline) throws InterruptedException {
    for (boolean late = false; !condition.getAsBoolean(); poll()) {
      if (late) {
        return false;
      }
      link().out().flush();
      Duration left = Deadlines.left(deadline);
      late = left.isZero();
      Objects.requireNonNull(wire).await(left);
    }
    return true;
  }

  /** Makes closing tell the peer that the records were cut short, with a note for its layer. */
  public void cutShort(byte[] why) {
    whole = false;
    note = why;
  }

  /**
   * Starts to close, and tells whether {@link #close} would have nothing to wait for. Until then
   * the owner waits for the completion queue, or a short time, and tries again.
   */
  public boolean tryFinish() {
    Link link = link();
    poll();
    if (!closing) {
      onlyLastFrameIsLeft = isAllInSharedMemoryTaken();
      lastFrameDue = Deadlines.deadline(Durations.share(pair.device().patience(), 12));
      closing = true;
    }
    return link.tryClose(whole, note)
        || (onlyLastFrameIsLeft && System.nanoTime() - lastFrameDue >= 0);
  }

  /**
   * Finishes, waits until the peer's device has all the data, and frees everything. An interrupt
   * does not end it, and stays set.
   *
   * @throws RdmaException if the time ran out, or the connection ended with data undelivered; it is
   *     closed all the same
   */
  public void close(Duration linger) throws RdmaException {
    long deadline = Deadlines.deadline(linger);
    boolean interrupted = false;
    try {
      while (true) {
        try {
          if (!tryFinish() && onlyLastFrameIsLeft) {
            lastFrameDue = lastFrameDue - deadline < 0 ? lastFrameDue : deadline;
            await(this::tryFinish, lastFrameDue);
          }
          if (!await(this::tryFinish, deadline)) {
            throw new RdmaException(
                Reason.TIMED_OUT, "closed before the peer's device had taken all the data");
          }
          link().checkNothingLost();
          return;
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
      destroy();
    }
  }

  /**
   * Frees everything at once. The peer sees a failure, unless it has had the last frame. Memory
   * that the user's I/O still holds is freed later, and then the domain and the device.
   */
  public void destroy() {
    if (wire != null) {
      link().stop();
    }
    if (!destroyed && !tryUndo()) {
      BackgroundTask.start(this::tryUndo, null);
    }
    destroyed = true;
  }

  ConnectionOptions connectionOptions(byte[] privateData) {
    // The link confirms delivery itself, within its own linger time, so closing the device need
    // not.
    ConnectionOptions chosen =
        ConnectionOptions.DEFAULT.withDeliveryAtClose(false).withPrivateData(privateData);
    Device device = pair.device();
    return device.info().has(Feature.KEEPALIVE) && !options.keepalive().equals(device.patience())
        ? chosen.withKeepalive(options.keepalive())
        : chosen;
  }

  /** Makes a connection close with this link. */
  void own(Connection connection) {
    undo.push(connection::close);
  }

  /** Sets a task to run once everything else has been freed. */
  void thenRun(Runnable task) {
    undo.addLast(task);
  }

  /** Once the peer has been admitted: makes the link, with its buffers. */
  void open(Connection connection, byte[] introduction) throws RdmaException {
    route = connection.route();
    wire = new VerbsWire(pair, connection, regions, options, atomics, introduction);
  }

  /** Whether the peer's first frame has arrived. Throws if it no longer can. */
  boolean isGreeted() throws RdmaException {
    if (!link().isGreeted()) {
      link().checkAlive();
      return false;
    }
    regions.deviceAtomics = atomics && link().peer().atomics();
    return true;
  }

  static RdmaException handshakeTimedOut() {
    return new RdmaException(
        Reason.TIMED_OUT, "the peer connected, but did not finish the handshake");
  }

  /**
   * Whether the peer on shared memory has all the data. A paused peer will find the last frame when
   * it goes on, so closing need not wait for it.
   */
  private boolean isAllInSharedMemoryTaken() {
    Link link = link();
    if (!link.isAlive() || pair.device().info().transport() != Transport.SHARED_MEMORY) {
      return false;
    }
    try {
      link.out().flush();
      return link.isDelivered()
          || (!link.writer().isKeeping()
              && !link.out().hasUnsent()
              && pair.drain(Duration.ZERO)
              && pair.failure() == null);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private void freeRings() {
    if (wire != null) {
      wire.freeRings();
    }
  }

  private boolean tryUndo() {
    try {
      for (; !undo.isEmpty(); undo.pop()) {
        undo.getFirst().run();
      }
      return true;
    } catch (IllegalStateException inUse) {
      return false;
    }
  }
}
