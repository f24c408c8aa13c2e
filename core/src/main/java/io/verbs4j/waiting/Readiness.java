package io.verbs4j.waiting;

import io.verbs4j.spi.Sleeper;
import io.verbs4j.spi.Wakeable;
import org.jspecify.annotations.Nullable;

/** Something that can be waited for. */
public abstract class Readiness {
  // Threads that wait at once race on this field. At worst a loan is then taken back only at its
  // next review.
  private @Nullable Sleeper lastSleeper;

  /** Whether there is something to take, or it has been closed. May drive the device. */
  public abstract boolean isReady();

  public abstract boolean isClosed();

  /**
   * Arranges for the watcher to be woken once, when this becomes ready.
   *
   * @return false, watching nothing, if this is ready already
   */
  public abstract boolean watch(Wakeable watcher);

  public abstract void unwatch(Wakeable watcher);

  /**
   * Sleeps until it may be ready.
   *
   * @return false if the deadline had already passed
   */
  public final boolean sleep(long deadline) throws InterruptedException {
    long left = Deadline.nanosToSleep(deadline);
    if (left <= 0) {
      return false;
    }
    Sleeper sleeper = Sleeper.after(lastSleeper);
    lastSleeper = sleeper;
    if (watch(sleeper)) {
      try {
        sleeper.sleep(left);
      } finally {
        unwatch(sleeper);
      }
    }
    return true;
  }

  /** Call it in each pass of a wait: see {@link Sleeper#glance}. */
  public final void glance() {
    Sleeper sleeper = lastSleeper;
    if (sleeper != null) {
      sleeper.glance();
    }
  }
}
