package io.verbs4j.via;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.EventChannel;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.WaitSet;
import io.verbs4j.support.SpinPolicy;
import io.verbs4j.support.Threads;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Moves a NIC handle's data, and lets threads wait for it.
 *
 * <p>All links share one verbs completion queue, so a poll costs the same however many are idle.
 * Whoever asks for a descriptor polls it. A background thread serves connections, and takes the
 * queue over when nobody has polled for a tick; it sleeps when there is nothing to do.
 */
final class Progress {
  private static final int ENTRIES_PER_LINK = 2 * Link.SLOTS;
  private static final int MOST_LINKS = 1024;

  private static final Duration TICK = Duration.ofMillis(2);
  // Sleeping in slices of one length needs no new Duration.
  private static final Duration SLICE = Duration.ofMillis(100);
  private static final WaitSet.Handler IGNORE = (member, attachment) -> {};

  /** A thread that waits for a condition, and for completions meanwhile. */
  private static final class Sleeper {
    final WaitSet set = Rdma.newWaitSet(Duration.ZERO);
    @Nullable BooleanSupplier condition;
  }

  private final NicHandle nic;
  private final CompletionQueue completions;
  private final WaitSet background = Rdma.newWaitSet(Duration.ZERO);
  private final SpinPolicy spin = new SpinPolicy(SpinPolicy.USUAL);
  private final CompletionHandler handler = this::completed;
  private final Thread thread;

  // How often links are probed; null if the device watches their peers.
  private final @Nullable Duration probeInterval;
  private long probedAt = System.nanoTime();
  private boolean watching;
  private int ready;

  // Guarded by the NIC handle's lock.
  private final Set<Link> links = new LinkedHashSet<>();
  private final List<Link> lingering = new ArrayList<>();
  private final ArrayDeque<Link> touched = new ArrayDeque<>(MOST_LINKS);
  private final List<Sleeper> sleepers = new ArrayList<>();
  private final ArrayDeque<Sleeper> spare = new ArrayDeque<>();

  private volatile boolean polled;
  private volatile boolean timed;

  Progress(NicHandle nic, Device device) throws RdmaException {
    this.nic = nic;
    DeviceInfo info = device.info();
    int most = mostLinks(info);
    int room = info.has(Feature.COMPLETION_QUEUE_RESIZE) ? Math.min(4, most) : most;
    completions = device.completionQueue(room * ENTRIES_PER_LINK).singleThreaded().build();
    probeInterval = info.has(Feature.KEEPALIVE) ? null : device.patience().dividedBy(2);
    thread =
        Threads.daemon(
            "verbs4j-via-progress",
            () -> Threads.repeat(Log.LOGGER, "cannot serve a NIC handle", this::serve));
  }

  static int mostLinks(DeviceInfo device) {
    long room = device.limit(Limit.COMPLETION_QUEUE_DEPTH) / ENTRIES_PER_LINK;
    return (int) Math.min(Math.min(MOST_LINKS, room), device.limit(Limit.QUEUE_PAIRS));
  }

  void start(EventChannel events) {
    background.add(events);
    thread.start();
  }

  /** Called without the lock, once the NIC handle is marked closed. */
  void stop() {
    try (var _ = nic.lock.hold()) {
      sleepers.forEach(sleeper -> sleeper.set.close());
      spare.forEach(sleeper -> sleeper.set.close());
    }
    background.wakeup();
    Threads.join(thread, nic.device.patience());
  }

  CompletionQueue roomForLink() throws RdmaException {
    // Entries of links that have closed take room too.
    drive();
    if ((links.size() + 1) * ENTRIES_PER_LINK > completions.capacity()) {
      int most = mostLinks(completions.device().info());
      completions.resize(Math.min(2 * links.size(), most) * ENTRIES_PER_LINK);
    }
    return completions;
  }

  void add(Link link) {
    links.add(link);
  }

  void remove(Link link) {
    links.remove(link);
  }

  List<Link> links() {
    return List.copyOf(links);
  }

  void lingering(Link link) {
    lingering.add(link);
    watchTheClock();
  }

  /** Something has a deadline that the background thread must see to. */
  void watchTheClock() {
    timed = true;
    background.wakeup();
  }

  /** Drives the links for a caller who will be back. Needs the lock. */
  void poll() {
    if (!polled) {
      polled = true;
    }
    drive();
  }

  /** Needs the lock. */
  void drive() {
    completions.poll(handler, Integer.MAX_VALUE);
    for (Link link = touched.poll(); link != null; link = touched.poll()) {
      link.touched = false;
      try {
        link.advance();
      } catch (Error e) {
        // The background thread tries again, since ending a link may have to wait for memory.
        link.touched = true;
        touched.addFirst(link);
        watchTheClock();
        throw e;
      }
    }
  }

  private void completed(Completion completion) {
    if (completion.queuePair().attachment() instanceof Link link) {
      if (!link.touched) {
        link.touched = true;
        touched.add(link);
      }
      link.completed(completion);
    }
  }

  /** Wakes the threads whose conditions now hold. Needs the lock. */
  void changed() {
    for (int i = 0; i < sleepers.size(); i++) {
      Sleeper sleeper = sleepers.get(i);
      if (sleeper.condition != null && sleeper.condition.getAsBoolean()) {
        sleeper.set.wakeup();
      }
    }
  }

  /** Waits, without the lock, until a condition holds, the time is up or the NIC handle closes. */
  void await(BooleanSupplier condition, long timeout) {
    long start = System.nanoTime();
    int passes = 0;
    do {
      try (var _ = nic.lock.hold()) {
        if (!nic.open || condition.getAsBoolean()) {
          found(passes);
          return;
        }
        drive();
      }
    } while (pause(condition, passes++, start, timeout));
  }

  /** A wait has ended well, after this many pauses. */
  void found(int passes) {
    spin.found(passes);
  }

  /**
   * Spins or sleeps, without the lock, until the condition may hold or there is something to poll.
   *
   * @return false if the time is up, or the thread is interrupted
   */
  boolean pause(BooleanSupplier condition, int passes, long start, long timeout) {
    long spent = System.nanoTime() - start;
    long left = (timeout < 0 ? Long.MAX_VALUE : TimeUnit.MILLISECONDS.toNanos(timeout)) - spent;
    if (left <= 0 || Thread.currentThread().isInterrupted()) {
      return false;
    }
    try {
      if (spin.goesOn(passes, start, start + spent + Math.min(left, SLICE.toNanos()))) {
        return true;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
    Sleeper sleeper = enlist(condition);
    if (sleeper == null) {
      return true;
    }
    try {
      sleeper.set.await(IGNORE, left < SLICE.toNanos() ? Duration.ofNanos(left) : SLICE);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (IllegalStateException expected) {
      // The NIC handle was closed, which the caller finds out next.
    } finally {
      try (var _ = nic.lock.hold()) {
        sleeper.condition = null;
        sleepers.remove(sleeper);
        spare.push(sleeper);
      }
    }
    return true;
  }

  private @Nullable Sleeper enlist(BooleanSupplier condition) {
    try (var _ = nic.lock.hold()) {
      if (!nic.open || condition.getAsBoolean()) {
        return null;
      }
      Sleeper sleeper = spare.poll();
      if (sleeper == null) {
        sleeper = new Sleeper();
        sleeper.set.add(completions);
      }
      sleeper.condition = condition;
      sleepers.add(sleeper);
      return sleeper;
    }
  }

  private boolean serve() {
    if (!nic.open) {
      background.close();
      return false;
    }
    try {
      boolean attended = polled;
      polled = false;
      if (attended == watching) {
        background.remove(completions);
        if (!attended) {
          background.add(completions);
        }
        watching = !attended;
      }
      // A tick leaves the lock to a thread that is polling.
      if (ready > 0 || timed || isProbeDue()) {
        step();
      }
      Duration idle = probeInterval == null ? Rdma.FOREVER : probeInterval;
      ready = background.await(IGNORE, attended || timed ? TICK : idle);
    } catch (InterruptedException _) {
      // Only closing ends it.
    } catch (RuntimeException e) {
      if (nic.open) {
        nic.failed(e);
        throw e;
      }
    }
    return true;
  }

  private boolean isProbeDue() {
    return probeInterval != null && System.nanoTime() - probedAt >= probeInterval.toNanos();
  }

  private void step() {
    try (var _ = nic.lock.hold()) {
      if (nic.open) {
        drive();
        nic.connector.takeEvents();
        if (isProbeDue()) {
          // A device that gets no acknowledgement for a packet fails its queue pair.
          probedAt = System.nanoTime();
          links().forEach(Link::greet);
        }
        if (timed) {
          long now = System.nanoTime();
          boolean attempts = nic.connector.expire(now);
          lingering.removeIf(link -> link.expire(now));
          timed = attempts || !lingering.isEmpty();
        }
      }
    }
  }
}
