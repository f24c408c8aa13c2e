package io.verbs4j.link.work;

import io.verbs4j.Waitable;
import io.verbs4j.support.Threads;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link BackgroundDriver} knows of one worker. While callers poll the worker, it is
 * <em>listed</em>: the background driver only checks now and then that they still do, since
 * watching the devices would wake it for every message. Once they have stopped, the background
 * driver drives the worker and watches its sources.
 *
 * <p>Guarded by the background driver's monitor, which may be taken while the worker's lock is
 * held.
 */
final class WorkerRegistration {
  /**
   * One source, as a member of the background driver's wait set. With none, it stands for a tick.
   */
  record Watch(WorkerRegistration registration, Worker.@Nullable Source source) {}

  private static final long FIRST_CHECK_NANOS = 1 << 20;
  private static final long LONGEST_CHECK_NANOS = 1 << 22;
  private static final long RETRY_NANOS = 1 << 26;
  // A sleeping caller stays listed for this many checks. Otherwise a caller that is woken often
  // would have to wake the background driver each time.
  private static final int CHECKS_OF_A_SLEEPER = 8;

  final TimerList.Entry check = new TimerList.Entry(this);
  final TimerList.Entry tick = new TimerList.Entry(this);
  private final Worker worker;
  private final WorkerLock lock;
  private final BackgroundDriver background;
  private final AtomicInteger visits = new AtomicInteger();
  private Worker.Source[] sources = {};
  private @Nullable Waitable events;
  private boolean watched;
  private boolean admitted;
  private volatile boolean left;
  // The worker reads these two with only its own lock. A late change costs it one check.
  private boolean listed;
  private boolean urged;
  private long period;
  private int visitsSeen;
  private int naps;
  private boolean failing;

  WorkerRegistration(Worker worker, BackgroundDriver background) {
    this.worker = worker;
    lock = worker.lock;
    this.background = background;
  }

  void visit() {
    visits.setOpaque(visits.getPlain() + 1);
    if (!listed) {
      list(FIRST_CHECK_NANOS);
    }
  }

  void urge(long nanos) {
    if (!urged) {
      synchronized (background) {
        list(nanos);
        urged = true;
        visitsSeen = visits.getPlain();
      }
    }
  }

  void setSources(Worker.Source[] all) {
    synchronized (background) {
      list(FIRST_CHECK_NANOS);
      sources = all;
    }
  }

  void tickWithin(long nanos) {
    synchronized (background) {
      if (join()) {
        background.scheduleTick(tick, nanos);
      }
    }
  }

  void tickOn(Waitable waitable) {
    synchronized (background) {
      if (join()) {
        background.watch(waitable, new Watch(this, null));
        events = waitable;
      }
    }
  }

  void leave() {
    synchronized (background) {
      left = true;
      unwatch();
      if (events != null) {
        background.unwatch(events);
      }
      background.cancelCheck(check);
      background.cancelTick(tick);
      if (admitted) {
        background.dismiss();
      }
    }
  }

  boolean hasLeft() {
    return left;
  }

  /** On the background driver's thread: serves a source that is ready, or with none, ticks. */
  void serve(Worker.@Nullable Source source) {
    try {
      if (lock.tryHold()) {
        try (lock) {
          if (!(source == null ? worker.tick() : worker.drive(source))) {
            list(0);
          }
        }
      } else if (source == null) {
        tickWithin(FIRST_CHECK_NANOS);
      } else {
        list(FIRST_CHECK_NANOS);
      }
      failing = false;
    } catch (Throwable e) {
      retry(e);
    }
  }

  /**
   * On the background driver's thread: takes over the worker if its callers have stopped polling,
   * and tells whether it has.
   */
  boolean check() {
    int seen = visits.getOpaque();
    boolean visited;
    synchronized (background) {
      visited = seen != visitsSeen;
      visitsSeen = seen;
      naps = visited ? 0 : naps + 1;
      list(urged ? period : Math.clamp(2 * period, FIRST_CHECK_NANOS, LONGEST_CHECK_NANOS));
      urged = false;
    }
    if (visited || !lock.tryHold()) {
      return false;
    }
    try (lock) {
      return takeOver();
    } catch (Throwable e) {
      retry(e);
      return false;
    }
  }

  private boolean takeOver() {
    if (worker.isLed()) {
      if (naps >= CHECKS_OF_A_SLEEPER) {
        unlist();
      }
      return false;
    }
    if (!worker.drive(null)) {
      list(0);
      return true;
    }
    synchronized (background) {
      watched = !left;
      for (int i = 0; i < sources.length && watched; i++) {
        watch(sources[i]);
      }
      unlist();
    }
    return true;
  }

  private void watch(Worker.Source source) {
    try {
      background.watch(source.waitable(), new Watch(this, source));
    } catch (IllegalStateException _) {
      // The source has been closed, and so has no more completions.
    }
  }

  /**
   * Tries a worker again later after it threw, as on a full heap, so that it holds up no other
   * worker.
   */
  private void retry(Throwable cause) {
    list(RETRY_NANOS);
    tickWithin(RETRY_NANOS);
    if (!failing) {
      failing = true;
      Threads.report(BackgroundDriver.LOG, BackgroundDriver.FAILURE, cause);
    }
  }

  private void list(long nanos) {
    synchronized (background) {
      if (join()) {
        unwatch();
        background.scheduleCheck(check, nanos);
        period = nanos;
      }
      listed = true;
    }
  }

  private void unlist() {
    synchronized (background) {
      background.cancelCheck(check);
      listed = false;
      urged = false;
    }
  }

  private void unwatch() {
    for (int i = 0; i < sources.length && watched; i++) {
      background.unwatch(sources[i].waitable());
    }
    watched = false;
  }

  /**
   * Registers the worker with the background driver if need be, and tells whether it is registered.
   */
  private boolean join() {
    if (!admitted && !left) {
      background.admit();
      admitted = true;
    }
    return !left;
  }
}
