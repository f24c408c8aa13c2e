package io.verbs4j.soft;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A task that the reactor runs, under no lock, each time that it falls due. Scheduling allocates
 * nothing. A task that finds the heap full is run again a little later. Thread-safe.
 */
public final class Timer {
  final Runnable task;
  // Guarded by the reactor.
  long deadline;
  boolean scheduled;
  // The timer's parent in the heap if it is a first child, and otherwise its previous sibling.
  @Nullable Timer before;
  @Nullable Timer firstChild;
  @Nullable Timer nextSibling;
  private final Reactor reactor;

  /** A timer that is not yet scheduled. */
  public Timer(Reactor reactor, Runnable task) {
    this.reactor = reactor;
    this.task = task;
  }

  /** Schedules the task for this {@link System#nanoTime}, unless it is already due sooner. */
  public void by(long nanoTime) {
    reactor.schedule(this, nanoTime);
  }

  /** Schedules the task after this delay, replacing any earlier time. */
  public void restart(Duration delay) {
    cancel();
    by(System.nanoTime() + delay.toNanos());
  }

  /** Unschedules the task, which may be running, or just about to. */
  public void cancel() {
    reactor.cancel(this);
  }
}
