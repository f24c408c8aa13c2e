package io.verbs4j.via;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.EventChannel;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.RdmaException;
import io.verbs4j.link.work.BackgroundDriver;
import io.verbs4j.link.work.Worker;
import io.verbs4j.link.work.WorkerLock;
import io.verbs4j.support.SpinPolicy;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * Moves a NIC handle's data, and lets threads wait for it.
 *
 * <p>All links share one verbs completion queue, so a poll costs the same however many are idle. A
 * thread that asks for a finished descriptor polls that queue. A background thread serves
 * connections, and takes the queue over when nobody polls. Guarded by the NIC handle's lock, except
 * in the calls that wait.
 */
final class Progress implements Worker.Owner, Worker.Source {
  private static final int ENTRIES_PER_LINK = 2 * ViConnection.SLOTS;
  private static final int MOST_LINKS = 1024;
  private static final long TICK_NANOS = 2_000_000;

  private final BackgroundDriver background =
      new BackgroundDriver("verbs4j-via-progress", Duration.ZERO);
  private final Worker worker = new Worker(this, background, SpinPolicy.USUAL);
  private final WorkerLock lock = worker.lock;
  private final NicHandle nic;
  private final CompletionQueue completions;
  private final CompletionHandler handler = this::completed;
  private final Set<ViConnection> links = new LinkedHashSet<>();
  private final List<ViConnection> lingering = new ArrayList<>();
  private final ArrayDeque<ViConnection> touched = new ArrayDeque<>(MOST_LINKS);
  // How often links are probed; 0 if the device watches their peers.
  private final long probeNanos;
  private long probedAt = System.nanoTime();

  Progress(NicHandle nic, Device device) throws RdmaException {
    this.nic = nic;
    DeviceInfo info = device.info();
    int most = mostLinks(info);
    int room = info.has(Feature.COMPLETION_QUEUE_RESIZE) ? Math.min(4, most) : most;
    completions = device.completionQueue(room * ENTRIES_PER_LINK).singleThreaded().build();
    probeNanos = info.has(Feature.KEEPALIVE) ? 0 : device.patience().toNanos() / 2;
  }

  static int mostLinks(DeviceInfo device) {
    long room = device.limit(Limit.COMPLETION_QUEUE_DEPTH) / ENTRIES_PER_LINK;
    return (int) Math.min(Math.min(MOST_LINKS, room), device.limit(Limit.QUEUE_PAIRS));
  }

  /** The lock that guards the NIC handle. */
  WorkerLock lock() {
    return lock;
  }

  /** Polls for a caller, which keeps the background thread from taking over. */
  void pollForCaller() {
    worker.poll();
  }

  void start(EventChannel events) {
    try (var _ = lock.hold()) {
      worker.add(this);
      worker.tickOn(events);
      requestTick();
    }
  }

  /** Stops the background thread. Call without the lock, once the NIC handle is marked closed. */
  void stop() {
    try (var _ = lock.hold()) {
      worker.stop();
    }
    background.join(nic.patience());
  }

  CompletionQueue roomForLink() throws RdmaException {
    // Drain the queue first, since completions of closed links take room too.
    poll();
    if ((links.size() + 1) * ENTRIES_PER_LINK > completions.capacity()) {
      int most = mostLinks(completions.device().info());
      completions.resize(Math.min(2 * links.size(), most) * ENTRIES_PER_LINK);
    }
    return completions;
  }

  void add(ViConnection link) {
    links.add(link);
  }

  void remove(ViConnection link) {
    links.remove(link);
  }

  List<ViConnection> links() {
    return List.copyOf(links);
  }

  void lingering(ViConnection link) {
    lingering.add(link);
    requestTick();
  }

  /** Asks the background thread for a {@link #tick} soon, because a deadline is pending. */
  void requestTick() {
    worker.tickWithin(TICK_NANOS);
  }

  /** Wakes the waiting threads to check their conditions again. */
  void changed() {
    worker.changed();
  }

  /**
   * Waits, without the lock, until a condition holds.
   *
   * @param timeout in milliseconds from the start; negative for no limit
   * @return false if the time is up, the thread is interrupted or the NIC handle closes
   */
  boolean await(BooleanSupplier condition, long start, long timeout) {
    long nanos =
        timeout < 0
            ? Long.MAX_VALUE
            : TimeUnit.MILLISECONDS.toNanos(timeout) - (System.nanoTime() - start);
    try (var _ = lock.hold()) {
      return worker.await(condition, nanos);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  @Override
  public CompletionQueue waitable() {
    return completions;
  }

  @Override
  public boolean poll() {
    int count = completions.poll(handler, Integer.MAX_VALUE);
    for (ViConnection link = touched.poll(); link != null; link = touched.poll()) {
      link.touched = false;
      try {
        link.advance();
      } catch (Error e) {
        // The background thread tries again, since ending a link may have to wait for memory.
        link.touched = true;
        touched.addFirst(link);
        requestTick();
        throw e;
      }
    }
    return count > 0;
  }

  @Override
  public void tick(long now) {
    if (!nic.open) {
      return;
    }
    nic.takeConnectionEvents();
    if (probeNanos > 0) {
      if (now - probedAt >= probeNanos) {
        // A device that gets no acknowledgement for a packet fails its queue pair.
        probedAt = now;
        links().forEach(ViConnection::greet);
      }
      worker.tickWithin(probedAt + probeNanos - now);
    }
    lingering.removeIf(link -> link.expire(now));
    if (nic.tickAttempts(now) || !lingering.isEmpty()) {
      requestTick();
    }
  }

  @Override
  public void failed(RuntimeException cause) {
    nic.failed(cause);
    throw cause;
  }

  private void completed(Completion completion) {
    if (completion.queuePair().attachment() instanceof ViConnection link) {
      if (!link.touched) {
        link.touched = true;
        touched.add(link);
      }
      link.completed(completion);
    }
  }
}
