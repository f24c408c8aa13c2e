package io.verbs4j.soft;

import io.verbs4j.spi.DescriptorLender;
import io.verbs4j.spi.Selection;
import io.verbs4j.support.Logs;
import io.verbs4j.support.Threads;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A device's one background thread. It starts when first needed, runs timers and the handlers of
 * sockets, and otherwise sleeps in the kernel. Its monitor is inside every other lock.
 */
public final class Reactor {

  private static final System.Logger LOG = Logs.named("io.verbs4j");
  private static final Duration LONGEST_JOIN = Duration.ofSeconds(5);
  private static final long PAUSE_AFTER_FAULT_NANOS = 1_000_000;
  private static final long WAIT_FOR_MEMORY_NANOS = 10_000_000;
  // No lingering with one CPU, which the peer may need.
  private static final long LINGER_NANOS =
      Runtime.getRuntime().availableProcessors() > 1 ? 100_000 : 0;
  private static final long NANOS_BETWEEN_REPORTS = 1_000_000_000;
  private static final AtomicInteger SERIAL = new AtomicInteger();

  private final String name;
  // Made beforehand, since it is needed when the heap is full.
  private final String faultText;
  private final Selection waiter;
  private final TimerHeap timers = new TimerHeap();
  private final DescriptorLender loans;
  private volatile @Nullable Thread thread;
  private boolean waiting;
  // Used only by the reactor's thread.
  private long quietUntil = System.nanoTime();
  private long lingersUntil = System.nanoTime();
  private volatile boolean closed;

  /** A reactor for the named provider, which owns the waiter. */
  public Reactor(String provider, Selection waiter) {
    name = "verbs4j-" + provider + "-" + SERIAL.incrementAndGet();
    faultText = name + " failed in a step, and goes on";
    this.waiter = waiter;
    Timer review = new Timer(this, this::reviewLoans);
    loans = new DescriptorLender(() -> review.by(nextTick(DescriptorLender.REVIEW_NANOS)));
  }

  /** The next moment of a grid whose period is a power of two, so that checks share a wake-up. */
  static long nextTick(long periodNanos) {
    return (System.nanoTime() + periodNanos) & -periodNanos;
  }

  /** The registry through which the reactor lends its sockets to sleeping threads. */
  public DescriptorLender loans() {
    return loans;
  }

  /** Whether the caller is the reactor's thread. */
  public boolean isCaller() {
    return Thread.currentThread().equals(thread);
  }

  /** Starts the thread unless it is running. Call after giving the waiter a socket. */
  public synchronized void start() {
    if (thread == null && !closed) {
      Thread made = Threads.daemon(name, this::run);

      made.start();
      // Set only after the start, so that if no thread was available, the next call tries again.
      thread = made;
    }
  }

  /** A socket's handler that, like a timer's task, is run again if it finds the heap full. */
  public Runnable persistent(Runnable handler) {
    Timer again = new Timer(this, handler);
    return () -> runTask(again);
  }

  /**
   * Keeps the reactor polling for a moment: a peer is reading or writing, and waking for each
   * request would slow it. Call on the reactor's thread.
   */
  void linger() {
    lingersUntil = System.nanoTime() + LINGER_NANOS;
  }

  synchronized void schedule(Timer timer, long deadline) {
    timers.advance(timer, deadline);
    start();
    if (waiting && timers.first() == timer && timer.deadline == deadline) {
      waiting = false;
      // From a socket's handler, the timers are about to be looked at anyway.
      if (!isCaller()) {
        waiter.wakeup();
      }
    }
  }

  synchronized void cancel(Timer timer) {
    timers.remove(timer);
  }

  void close() {
    Thread running;
    synchronized (this) {
      closed = true;
      running = thread;
    }
    if (running == null) {
      waiter.close();
      return;
    }

    waiter.wakeup();
    if (!isCaller()) {
      Threads.join(running, LONGEST_JOIN);
    }
  }

  private void reviewLoans() {
    loans.review();
  }

  private void run() {
    try {
      Threads.repeat(LOG, faultText, this::runOnce);
    } finally {
      waiter.close();
    }
  }

  private boolean runOnce() {
    // Clear any interrupt: nothing of ours sends one, and with it set a selector would never wait
    // again.
    Thread.interrupted();
    step(lingersUntil - System.nanoTime() > 0 ? 0 : -1);

    return !closed;
  }

  // A socket that keeps failing must not starve the timers, nor the other way round.
  private void step(long longestWait) {
    try {
      waiter.await(beginWait(longestWait));
    } catch (Throwable e) {
      survive(e);
    }
    try {
      runDueTimers();
    } catch (Throwable e) {
      survive(e);
    }
  }

  /** The other connections of the device still need the thread. */
  private void survive(Throwable fault) {
    if (System.nanoTime() - quietUntil >= 0) {
      quietUntil = System.nanoTime() + NANOS_BETWEEN_REPORTS;
      Threads.report(LOG, faultText, fault);
    }
    LockSupport.parkNanos(PAUSE_AFTER_FAULT_NANOS);
  }

  private synchronized long beginWait(long longest) {
    waiting = true;
    Timer first = timers.first();
    if (first == null) {
      return longest;
    }
    long untilDue = Math.max(0, first.deadline - System.nanoTime());
    return longest < 0 ? untilDue : Math.min(longest, untilDue);
  }

  private synchronized int endWait() {
    waiting = false;
    return timers.size();
  }

  // Bounded, so that a timer that keeps scheduling itself cannot starve the sockets.
  private void runDueTimers() {
    long now = System.nanoTime();
    for (int left = endWait(); left > 0; left--) {
      Timer due = takeDue(now);
      if (due == null) {
        return;
      }
      runTask(due);
    }
  }

  private void runTask(Timer timer) {
    try {
      timer.task.run();
    } catch (OutOfMemoryError e) {
      timer.by(System.nanoTime() + WAIT_FOR_MEMORY_NANOS);
      throw e;
    }
  }

  private synchronized @Nullable Timer takeDue(long now) {
    Timer first = timers.first();
    if (first == null || first.deadline - now > 0) {
      return null;
    }
    timers.remove(first);
    return first;
  }
}
