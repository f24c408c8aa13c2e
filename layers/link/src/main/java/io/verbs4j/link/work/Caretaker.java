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
public final class Caretaker {
  /** Where the link's threads report. */
  public static final System.Logger LOG = Logs.named("io.verbs4j.link");

  /** The instance for workers that have little to do in the background. */
  public static final Caretaker SHARED = new Caretaker("verbs4j-link-caretaker", Duration.ZERO);

  static final String FAILURE = "cannot look after a link";

  private final WaitSet waits = Rdma.newWaitSet(Duration.ZERO);
  private final Agenda checks = new Agenda();
  private final Agenda ticks = new Agenda();
  private final String name;
  private final SpinPolicy spin;
  private final WaitSet.Handler serve =
      (_, attachment) -> {
        Ward.Watch watch = (Ward.Watch) Objects.requireNonNull(attachment);
        watch.ward().serve(watch.source());
      };
  private @Nullable Thread thread;
  private @Nullable Thread lastThread;
  private int wards;
  private long wakeAt;
  private boolean worked;

  /** A caretaker whose thread has this name, and polls for up to so long after it has worked. */
  public Caretaker(String name, Duration longestSpin) {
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
    wards++;
  }

  void dismiss() {
    if (--wards == 0) {
      waits.wakeup();
    }
  }

  void scheduleCheck(Agenda.Entry check, long nanos) {
    schedule(checks, check, nanos);
  }

  void scheduleTick(Agenda.Entry tick, long nanos) {
    schedule(ticks, tick, nanos);
  }

  void cancelCheck(Agenda.Entry check) {
    checks.remove(check);
  }

  void cancelTick(Agenda.Entry tick) {
    ticks.remove(tick);
  }

  void watch(Waitable member, Ward.Watch watch) {
    waits.add(member, watch);
  }

  void unwatch(Waitable member) {
    waits.remove(member);
  }

  private void schedule(Agenda agenda, Agenda.Entry entry, long nanos) {
    agenda.add(entry, System.nanoTime(), nanos);
    if (agenda.earliest() - wakeAt < 0 && !Thread.currentThread().equals(thread)) {
      wakeAt = agenda.earliest();
      waits.wakeup();
    }
  }

  private synchronized boolean isUnemployed() {
    return wards == 0;
  }

  private boolean pass() {
    if (isUnemployed()) {
      // The set lets go of members that have been removed only when it is polled.
      waits.poll(serve);
    }
    long now = System.nanoTime();
    synchronized (this) {
      if (wards == 0) {
        thread = null;
        return false;
      }
      checks.sweep(now);
      ticks.sweep(now);
    }
    for (Ward ward; (ward = takeDue(checks)) != null; ) {
      worked |= ward.check();
    }
    for (Ward ward; (ward = takeDue(ticks)) != null; ) {
      ward.serve(null);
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
    return waits.await(serve, Times.slice(deadline - System.nanoTime()));
  }

  private synchronized @Nullable Ward takeDue(Agenda agenda) {
    return agenda.takeDue();
  }

  private synchronized long planWake() {
    wakeAt = checks.earliest() - ticks.earliest() < 0 ? checks.earliest() : ticks.earliest();
    return wakeAt;
  }
}
