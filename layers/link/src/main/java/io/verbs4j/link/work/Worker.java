package io.verbs4j.link.work;

import io.verbs4j.Rdma;
import io.verbs4j.WaitSet;
import io.verbs4j.Waitable;
import io.verbs4j.support.SpinPolicy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One lock and one way of waiting for any number of links. A thread that needs something of the
 * links drives them, and a {@link BackgroundDriver} does so while no caller does.
 *
 * <p>Of the threads that wait, one is the leader: it polls for a moment, and then sleeps on the
 * devices. The others sleep until something changes. Every method needs the {@link #lock}.
 */
public final class Worker {
  /** Something to be polled, such as a link. */
  public interface Source {
    /** What is ready when a poll would find something. */
    Waitable waitable();

    /** Handles the device's completions. Returns false if there were none. */
    boolean poll();
  }

  /** The user of the sources. It is called with the lock, on any thread. */
  public interface Owner {
    /** Does what the sources now allow, and tells whether anything moved. */
    default boolean progress() {
      return false;
    }

    /** The time that {@link #tickWithin} asked for has come. */
    void tick(long now);

    /** Reports an exception that the background driver met while it drove the sources. */
    default void failed(RuntimeException cause) {
      throw cause;
    }
  }

  private static final int STEPS_IN_A_TURN = 64;

  /** Guards the worker, its sources and its owner. */
  public final WorkerLock lock = new WorkerLock();

  private final Owner owner;
  private final WorkerRegistration registration;
  private final SpinPolicy spin;
  private final WaitSet waits = Rdma.newWaitSet(Duration.ZERO);
  private final List<Source> ready = new ArrayList<>(1);
  private final WaitSet.Handler noteReady =
      (_, source) -> ready.add((Source) Objects.requireNonNull(source));
  private final List<Thread> followers = new ArrayList<>(0);
  private final AtomicInteger changes = new AtomicInteger();
  private Source[] sources = {};
  private int next;
  private boolean leading;
  private boolean asleep;
  private boolean stopped;

  /** A worker whose waits poll for up to so long. It must be stopped. */
  public Worker(Owner owner, BackgroundDriver background, Duration longestSpin) {
    this.owner = owner;
    spin = new SpinPolicy(longestSpin);
    registration = new WorkerRegistration(this, background);
  }

  /** Takes the {@link #lock}, which the caller releases by closing the result. */
  public WorkerLock hold() {
    return lock.hold();
  }

  /** Drives a source from now on. */
  public void add(Source source) {
    Source[] more = Arrays.copyOf(sources, sources.length + 1);
    more[sources.length] = source;
    waits.add(source.waitable(), source);
    sources = more;
    registration.setSources(more);
  }

  /** Stops driving a source, if it does. It may be polled once more. */
  public void remove(Source source) {
    sources = Stream.of(sources).filter(other -> !other.equals(source)).toArray(Source[]::new);
    waits.remove(source.waitable());
    registration.setSources(sources);
  }

  /**
   * Polls the next source in turn, and lets the owner make progress. The caller is taken to poll
   * again soon.
   *
   * @return whether anything moved
   */
  public boolean poll() {
    registration.visit();
    return step(nextSource());
  }

  /**
   * Records that the caller is polling a source itself, so that the background driver does not take
   * over.
   */
  public void visit() {
    registration.visit();
  }

  /**
   * Lets the owner make progress without polling a source, for work that the caller has just added.
   */
  public boolean progress() {
    registration.visit();
    return step(null);
  }

  /**
   * Returns, with the lock again, once something may have changed. Deadlines are {@link
   * System#nanoTime}, and the caller must hold the lock only once.
   *
   * @return false if the deadline had passed
   */
  public boolean await(long now, long deadline) throws InterruptedException {
    if (deadline - now <= 0 || stopped) {
      return stopped;
    }
    if (leading) {
      follow(now, deadline);
      return true;
    }
    leading = true;
    try {
      if (!spin(now, deadline)) {
        sleep(deadline);
      }
    } finally {
      leading = false;
      if (!followers.isEmpty()) {
        changed();
      }
    }
    return true;
  }

  /** Waits for a condition, as {@link #await(long, long)} does; false if it does not come. */
  public boolean await(BooleanSupplier condition, long timeoutNanos) throws InterruptedException {
    boolean timing = false;
    long deadline = 0;
    while (!condition.getAsBoolean()) {
      if (!timing && poll()) {
        continue;
      }
      long now = System.nanoTime();
      deadline = timing ? deadline : now + Math.clamp(timeoutNanos, 0, Deadlines.LONGEST_NANOS);
      timing = true;
      if (stopped || !await(now, deadline)) {
        return false;
      }
      // Another thread may have polled, and left work that only this one may do.
      if (!condition.getAsBoolean()) {
        step(null);
      }
    }
    return true;
  }

  /** Makes the waiting threads check their conditions again. */
  public void changed() {
    changes.setOpaque(changes.getPlain() + 1);
    if (asleep) {
      asleep = false;
      waits.wakeup();
    }
    for (int i = 0; i < followers.size(); i++) {
      LockSupport.unpark(followers.get(i));
    }
  }

  /**
   * Asks the background driver to drive the worker within this time, since the caller leaves work
   * that it may not come back for.
   */
  public void leaveWork(long nanos) {
    registration.urge(nanos);
  }

  /** Asks for one call of {@link Owner#tick}, in about this long or sooner. */
  public void tickWithin(long nanos) {
    registration.tickWithin(nanos);
  }

  /** Also calls {@link Owner#tick} whenever these events are ready. */
  public void tickOn(Waitable events) {
    registration.tickOn(events);
  }

  /** Ends every wait, and touches no source again. */
  public void stop() {
    if (!stopped) {
      stopped = true;
      changed();
      registration.leave();
      waits.close();
    }
  }

  /** Whether it has been stopped. */
  public boolean isStopped() {
    return stopped;
  }

  boolean isLed() {
    return leading;
  }

  /**
   * On the background driver's thread: drives the worker, starting with a source that is ready, if
   * any. Returns false if work may be left.
   */
  boolean drive(@Nullable Source first) {
    try {
      for (int steps = 0; step(steps == 0 ? first : nextSource()); steps++) {
        if (steps == STEPS_IN_A_TURN) {
          return false;
        }
      }
    } catch (RuntimeException e) {
      owner.failed(e);
    }
    return true;
  }

  /**
   * Polls and then ticks. After a pause of this process, what has arrived must be seen before a
   * deadline is judged.
   */
  boolean tick() {
    try {
      long now = System.nanoTime();
      for (Source source : sources) {
        if (!stopped) {
          source.poll();
        }
      }
      step(null);
      if (!stopped) {
        owner.tick(now);
        changed();
      }
    } catch (RuntimeException e) {
      owner.failed(e);
    }
    return drive(null);
  }

  private @Nullable Source nextSource() {
    Source[] all = sources;
    next = next + 1 < all.length ? next + 1 : 0;
    return all.length == 0 ? null : all[next];
  }

  private boolean step(@Nullable Source source) {
    if (stopped) {
      return false;
    }
    boolean moved = source != null && source.poll();
    moved |= owner.progress();
    if (moved) {
      changed();
    }
    return moved;
  }

  private boolean spin(long start, long deadline) throws InterruptedException {
    int seen = changes.getPlain();
    for (int passes = 0; ; passes++) {
      // Most passes keep the lock, since taking it again would delay the pass that finds something.
      boolean goesOn = true;
      if (!spin.goesStraightOn(passes) || lock.isWanted()) {
        lock.close();
        try {
          goesOn = spin.goesOn(passes, start, deadline);
        } finally {
          lock.hold();
        }
      }
      if (changes.getPlain() != seen || (goesOn && poll())) {
        spin.found(passes + 1);
        return true;
      }
      if (!goesOn) {
        return false;
      }
    }
  }

  private void sleep(long deadline) throws InterruptedException {
    ready.clear();
    asleep = true;
    lock.close();
    try {
      waits.await(noteReady, Deadlines.slice(deadline - System.nanoTime()));
    } catch (IllegalStateException e) {
      if (!registration.hasLeft()) {
        throw e;
      }
    } finally {
      lock.hold();
      asleep = false;
      registration.visit();
    }
    for (int i = 0; i < ready.size(); i++) {
      step(ready.get(i));
    }
  }

  private void follow(long start, long deadline) throws InterruptedException {
    int seen = changes.getPlain();
    followers.add(Thread.currentThread());
    lock.close();
    try {
      int passes = 0;
      while (changes.getOpaque() == seen && spin.goesOn(passes, start, deadline)) {
        passes++;
      }
      if (changes.getOpaque() == seen) {
        LockSupport.parkNanos(deadline - System.nanoTime());
      }
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
    } finally {
      lock.hold();
      followers.remove(Thread.currentThread());
    }
  }
}
