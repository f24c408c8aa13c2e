package io.verbs4j.ibverbs;

import io.verbs4j.linux.Descriptors;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.LendableDescriptor;
import io.verbs4j.linux.Poller;
import io.verbs4j.spi.DescriptorLender;
import io.verbs4j.support.Threads;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A daemon that runs the handlers of descriptors, tasks and timers, and sleeps between them. */
final class EventThread {
  /** A scheduled task. */
  record Timer(long due, long serial, Runnable task) implements Comparable<Timer> {
    @Override
    public int compareTo(Timer other) {
      return due != other.due ? Long.compare(due, other.due) : Long.compare(serial, other.serial);
    }
  }

  private static final long NEVER = -1;
  private static final Duration LONGEST_JOIN = Duration.ofSeconds(10);

  private final Poller poller;
  private final Thread thread;
  private final long epoch = System.nanoTime();
  private final TreeSet<Timer> timers = new TreeSet<>();
  private final ArrayDeque<Runnable> tasks = new ArrayDeque<>();
  private final DescriptorLender loans = new DescriptorLender(this::reviewSoon);
  private long serial;
  private volatile boolean reviewWanted;
  // Used only by the event thread.
  private long reviewDue = NEVER;
  private volatile boolean closed;

  /** Work that recurs without allocating. */
  interface PeriodicWork {
    /** Runs after every wake-up, and returns the nanoseconds until it is due, or -1 for never. */
    long run();
  }

  EventThread(String name, PeriodicWork work) throws ErrnoException {
    poller = new Poller();
    thread = repeating(name, () -> step(work));
  }

  /**
   * Creates an unstarted thread that repeats a step until the step returns false, whatever it
   * throws.
   */
  static Thread repeating(String name, BooleanSupplier step) {
    // Made here, since the heap may be full by the time that the thread runs.
    System.Logger log = Errors.LOG;
    String failure = name + " failed in a step, and goes on";
    return Threads.daemon(name, () -> Threads.repeat(log, failure, step));
  }

  void start() {
    thread.start();
  }

  /**
   * Runs a handler whenever a descriptor is readable. The handler must not block on the descriptor,
   * which may have been emptied by then.
   */
  Poller.Registration watch(int descriptor, Runnable onReadable) throws ErrnoException {
    Descriptors.setNonBlocking(descriptor);
    return poller.register(descriptor, onReadable);
  }

  /**
   * As {@link #watch}, but a sleeping thread may borrow the descriptor and run the handler itself.
   */
  LendableDescriptor watchLendably(int descriptor, Runnable onReadable) throws ErrnoException {
    Descriptors.setNonBlocking(descriptor);
    return new LendableDescriptor(poller, loans, descriptor, onReadable);
  }

  /**
   * Wakes the thread to run its periodic work, as it does anyway after a handler. Allocates
   * nothing.
   */
  void wake() {
    if (!Thread.currentThread().equals(thread)) {
      poller.wakeup();
    }
  }

  /** Queues a task. One that is queued before {@link #close} runs before {@code close} returns. */
  void execute(Runnable task) {
    synchronized (this) {
      tasks.add(task);
    }
    poller.wakeup();
  }

  Timer schedule(Duration delay, Runnable task) {
    Timer timer;
    synchronized (this) {
      timer = new Timer(now() + delay.toNanos(), serial++, task);
      timers.add(timer);
    }
    poller.wakeup();
    return timer;
  }

  /** The task may already be about to run. */
  synchronized void cancel(Timer timer) {
    timers.remove(timer);
  }

  /** Stops the thread, and tells whether it ended in time. */
  boolean close() {
    closed = true;
    poller.close();
    return Threads.join(thread, LONGEST_JOIN);
  }

  /** Runs the due tasks and waits once; returns false when the thread should end. */
  private boolean step(PeriodicWork work) {
    boolean last = closed;
    // Run only the timers that are due by now, or timers that keep rescheduling themselves would
    // starve the rest.
    long start = now();
    for (Runnable task = nextTask(start); task != null; task = nextTask(start)) {
      task.run();
    }
    if (last) {
      return false;
    }
    long untilOther = sooner(work.run(), reviewLoans());
    try {
      poller.await(sooner(untilOther, untilNextTimer()));
    } catch (ErrnoException e) {
      throw new UncheckedIOException(e);
    }
    return true;
  }

  private void reviewSoon() {
    if (!reviewWanted) {
      reviewWanted = true;
      wake();
    }
  }

  /**
   * Reviews the lent descriptors if that is due, and returns the nanoseconds until the next review.
   * A timer would allocate for each review.
   */
  private long reviewLoans() {
    if (reviewDue != NEVER && now() >= reviewDue) {
      reviewWanted = false;
      loans.review();
      reviewDue = NEVER;
    }
    if (reviewDue == NEVER && reviewWanted) {
      reviewDue = now() + DescriptorLender.REVIEW_NANOS;
    }
    return reviewDue == NEVER ? NEVER : Math.max(0, reviewDue - now());
  }

  private static long sooner(long nanos, long others) {
    return Long.compareUnsigned(nanos, others) < 0 ? nanos : others;
  }

  private synchronized @Nullable Runnable nextTask(long dueBy) {
    boolean due = !timers.isEmpty() && timers.first().due <= dueBy;
    if (due || !tasks.isEmpty()) {
      HeapHeadroom.checkRoom();
    }
    return due ? timers.removeFirst().task : tasks.poll();
  }

  private synchronized long untilNextTimer() {
    return timers.isEmpty() ? NEVER : Math.max(0, timers.first().due - now());
  }

  private long now() {
    return System.nanoTime() - epoch;
  }
}
