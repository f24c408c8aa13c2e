package io.verbs4j.link.work;

import io.verbs4j.Rdma;
import io.verbs4j.WaitSet;
import io.verbs4j.Waitable;
import io.verbs4j.support.Logs;
import io.verbs4j.support.SpinPolicy;
import io.verbs4j.support.Threads;
import java.time.Duration;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A thread that drives any number of workers while no caller does, and calls their ticks. It runs
 * only while it has a worker. Thread-safe.
 */
public final class BackgroundDriver {
  /** Where the link's threads report. */
  public static final System.Logger LOG = Logs.named("io.verbs4j.link");

  /** The instance for workers that have little to do in the background. */
  public static final BackgroundDriver SHARED =
      new BackgroundDriver("verbs4j-link-background", Duration.ZERO);

  static final String FAILURE = "cannot look after a link";

  private final WaitSet waits = Rdma.newWaitSet(Duration.ZERO);
  private final TimerList checks = new TimerList();
  private final TimerList ticks = new TimerList();
  private final String name;
  private final SpinPolicy spin;
  private final WaitSet.Handler serve =
      (_, attachment) -> {
        WorkerRegistration.Watch watch =
            (WorkerRegistration.Watch) Objects.requireNonNull(attachment);
        watch.registration().serve(watch.source());
      };
  private @Nullable Thread thread;
  private @Nullable Thread lastThread;
  private int registrations;
  private long wakeAt;
  private boolean worked;

  /**
   * A background driver whose thread has this name, and polls for up to so long after it has
   * worked.
   */
  public BackgroundDriver(String name, Duration longestSpin) {
    this.name = name;
    spin = new SpinPolicy(longestSpin);
  }

  /**
   * Waits for the thread to end, once its workers have stopped. An interrupt does not end the wait.
   */
  public void join(Duration longest) {
    Thread last;
    synchronized (this) {
      last = lastThread;
    }
    if (last != null && !last.equals(Thread.currentThread())) {
      Threads.join(last, longest);
    }
  }

  void admit() {
    if (thread == null) {
      BooleanSupplier pass = this::pass;
      Thread made = Threads.daemon(name, () -> Threads.repeat(LOG, FAILURE, pass));
      made.start();
      thread = made;
      lastThread = made;
    }
    registrations++;
  }

  void dismiss() {
    if (--registrations == 0) {
      waits.wakeup();
    }
  }

  void scheduleCheck(TimerList.Entry check, long nanos) {
    schedule(checks, check, nanos);
  }

  void scheduleTick(TimerList.Entry tick, long nanos) {
    schedule(ticks, tick, nanos);
  }

  void cancelCheck(TimerList.Entry check) {
    checks.remove(check);
  }

  void cancelTick(TimerList.Entry tick) {
    ticks.remove(tick);
  }

  void watch(Waitable member, WorkerRegistration.Watch watch) {
    waits.add(member, watch);
  }

  void unwatch(Waitable member) {
    waits.remove(member);
  }

  private void schedule(TimerList timers, TimerList.Entry entry, long nanos) {
    timers.add(entry, System.nanoTime(), nanos);
    if (timers.earliest() - wakeAt < 0 && !Thread.currentThread().equals(thread)) {
      wakeAt = timers.earliest();
      waits.wakeup();
    }
  }

  private synchronized boolean isUnemployed() {
    return registrations == 0;
  }

  private boolean pass() {
    if (isUnemployed()) {
      // The set lets go of members that have been removed only when it is polled.
      waits.poll(serve);
    }
    long now = System.nanoTime();
    synchronized (this) {
      if (registrations == 0) {
        thread = null;
        return false;
      }
      checks.sweep(now);
      ticks.sweep(now);
    }
    for (WorkerRegistration registration; (registration = takeDue(checks)) != null; ) {
      worked |= registration.check();
    }
    for (WorkerRegistration registration; (registration = takeDue(ticks)) != null; ) {
      registration.serve(null);
    }
    try {
      worked = await(planWake()) > 0;
    } catch (InterruptedException _) {
      // The thread goes on, since its workers still need it.
    }
    return true;
  }

  private int await(long deadline) throws InterruptedException {
    long start = System.nanoTime();
    for (int passes = 0; worked && spin.goesOn(passes, start, deadline); passes++) {
      int served = waits.poll(serve);
      if (served > 0) {
        spin.found(passes + 1);
        return served;
      }
    }
    return waits.await(serve, Deadlines.slice(deadline - System.nanoTime()));
  }

  private synchronized @Nullable WorkerRegistration takeDue(TimerList timers) {
    return timers.takeDue();
  }

  private synchronized long planWake() {
    wakeAt = checks.earliest() - ticks.earliest() < 0 ? checks.earliest() : ticks.earliest();
    return wakeAt;
  }
}
