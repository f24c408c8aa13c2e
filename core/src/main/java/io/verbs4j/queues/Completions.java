package io.verbs4j.queues;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionField;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.RdmaException;
import io.verbs4j.monitoring.DeviceMonitor;
import io.verbs4j.monitoring.EventReporter;
import io.verbs4j.spi.CompletionContext;
import io.verbs4j.spi.CompletionDriver;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueueLock;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.Wakeable;
import io.verbs4j.support.SpinPolicy;
import io.verbs4j.waiting.Deadline;
import io.verbs4j.waiting.Readiness;
import io.verbs4j.waiting.Watchers;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A completion queue's state: its capacity, its arming and the threads that wait for it. */
public final class Completions extends Readiness implements CompletionContext {
  private enum Armed {
    NO,
    SOLICITED,
    ANY
  }

  /** How a queue was built. The announcer puts an event on its channel, if it has one. */
  public record Shape(
      int capacity,
      Set<CompletionField> fields,
      int vector,
      boolean singleThreaded,
      boolean ignoreOverrun,
      @Nullable Runnable announcer) {}

  private static final int FLUSHED = CompletionStatus.FLUSHED.code();
  private static final int WANTED_BY_A_WAIT = 64;

  public final Polling polling;

  final CompletionRing ring;
  final Fields fields;
  final CompletionDriver driver;

  private final CompletionQueue queue;
  private final Shape shape;
  private final EventReporter reporter;
  private final QueueLock lock;
  private final Watchers watchers = new Watchers();
  private final SpinPolicy spin = new SpinPolicy(SpinPolicy.USUAL);
  private int capacity;
  private Armed armed = Armed.NO;
  private boolean watched;
  private boolean overrun;
  private boolean closed;

  public Completions(CompletionQueue queue, Shape shape, DeviceDriver device, DeviceMonitor monitor)
      throws RdmaException {
    this.queue = queue;
    this.shape = shape;
    reporter = new EventReporter(monitor, queue);
    lock = new QueueLock(device.processFence(), shape.singleThreaded);
    capacity = shape.capacity;
    fields = new Fields(shape.fields);
    ring = new CompletionRing(capacity, fields);
    polling = new Polling(this);
    driver = device.newCompletionQueue(this);
  }

  /** See {@link CompletionQueue#await}. */
  public int await(CompletionHandler handler, int limit, Duration timeout)
      throws InterruptedException {
    long start = System.nanoTime();
    long deadline = start + Deadline.bounded(timeout).toNanos();
    for (int passes = 0; ; passes++) {
      glance();
      int passed = polling.poll(handler, limit);
      if (passed > 0) {
        spin.found(passes);
        return passed;
      }
      if (!spin.goesOn(passes, start, deadline)) {
        break;
      }
    }
    int passed = 0;
    while (passed == 0 && sleep(deadline)) {
      passed = polling.poll(handler, limit);
    }
    return passed;
  }

  public void arm(boolean solicitedOnly) {
    if (!hasChannel()) {
      throw new IllegalStateException(queue + " has no channel; use await, or build it with one");
    }
    HeldLock held = lock.acquire();
    try {
      checkOpen();
      checkNotOverrun();
      // Work that finished before the arming must not count as added after it.
      driver.progress();
      armed = solicitedOnly && armed != Armed.ANY ? Armed.SOLICITED : Armed.ANY;
      startWatching();
    } finally {
      held.release();
    }
  }

  public void resize(int newCapacity) throws RdmaException {
    HeldLock held = lock.acquire();
    try {
      checkNotOverrun();
      driver.progress();
      if (newCapacity < ring.size()) {
        throw new IllegalArgumentException(
            queue + " holds " + ring.size() + " entries, which do not fit in " + newCapacity);
      }
      driver.resize(newCapacity);
      ring.reallocate(newCapacity);
      capacity = newCapacity;
      polling.divert();
    } finally {
      held.release();
    }
  }

  public void close() {
    HeldLock held = lock.acquire();
    try {
      closed = true;
      armed = Armed.NO;
      polling.divert();
      wakeWatchers();
      driver.close();
    } finally {
      held.release();
    }
    reporter.close();
  }

  /** Keeps an entry for a later poll, if it fits. */
  void add(RequestQueue source, long id, long header, long extra) {
    polling.divert();
    int status = Entries.statusOf(header);
    if (status != FLUSHED && (ring.counted() + polling.takenDirectly() >= capacity || overrun)) {
      if (!shape.ignoreOverrun) {
        overrun();
      }
      return;
    }
    ring.add(source, id, header, extra);
    source.unpolled++;
    if (watched) {
      signal(status != 0 || Entries.hasFlag(header, QueuePairContext.SOLICITED));
    }
  }

  /** Registers a work queue that completes here, and returns the number that entries name it by. */
  int addSource(RequestQueue source) {
    return ring.addSource(source);
  }

  void removeSource(int slot) {
    ring.removeSource(slot);
  }

  /** The batch that drivers complete straight into, while it is open. */
  CompletionBatch directBatch() {
    return polling.firstBatch();
  }

  boolean hasTimestamps() {
    return fields.isTimed();
  }

  /** Lets the driver work, for a caller that takes no completions. */
  void progress() {
    driver.progress();
  }

  /** Lets the driver work, for a caller that wants up to this many completions. */
  void pollDriver(int wanted) {
    driver.poll(wanted);
  }

  boolean completesByItself() {
    return driver.hasOwnQueue();
  }

  /**
   * Whether an entry may go straight to a poller: nobody needs a wake-up, and the capacity needs no
   * check.
   */
  boolean isPlain() {
    return !watched && !overrun && !closed && capacity >= polling.firstBatch().capacity();
  }

  boolean hasClosed() {
    return closed;
  }

  void checkOpen() {
    if (closed) {
      throw new IllegalStateException(queue + " is closed");
    }
  }

  void checkNotOverrun() {
    if (overrun) {
      throw new IllegalStateException(
          queue + " overran its " + capacity + " entries; make it as deep as its work queues");
    }
  }

  void wakeWatchers() {
    watchers.signalAll();
    watched = armed != Armed.NO;
  }

  @Override
  public boolean isReady() {
    HeldLock held = lock.acquire();
    try {
      if (!hasNews()) {
        polling.drive(WANTED_BY_A_WAIT);
      }
      return hasNews();
    } finally {
      held.release();
    }
  }

  @Override
  public boolean isClosed() {
    return !queue.isOpen();
  }

  @Override
  public boolean watch(Wakeable watcher) {
    HeldLock held = lock.acquire();
    try {
      if (hasNews()) {
        return false;
      }
      watchers.add(watcher);
      startWatching();
      return true;
    } finally {
      held.release();
    }
  }

  @Override
  public void unwatch(Wakeable watcher) {
    HeldLock held = lock.acquire();
    try {
      watchers.remove(watcher);
      watched = armed != Armed.NO || !watchers.isEmpty();
    } finally {
      held.release();
    }
  }

  @Override
  public int capacity() {
    return capacity;
  }

  @Override
  public int vector() {
    return shape.vector;
  }

  @Override
  public Set<CompletionField> fields() {
    return fields.chosen;
  }

  @Override
  public QueueLock lock() {
    return lock;
  }

  @Override
  public boolean hasChannel() {
    return shape.announcer != null;
  }

  @Override
  public boolean isWatched() {
    return watched;
  }

  @Override
  public boolean isWatchedForSolicitedOnly() {
    return armed == Armed.SOLICITED && watchers.isEmpty();
  }

  @Override
  public void solicited() {
    signal(true);
  }

  @Override
  public boolean hasOverrun() {
    return overrun;
  }

  @Override
  public void overrun() {
    if (!overrun) {
      overrun = true;
      polling.divert();
      reporter.countOverrun();
      raise(AsyncEvent.Type.COMPLETION_QUEUE_ERROR.code());
      signal(true);
      lock.defer(this::failQueuePairs);
    }
  }

  @Override
  public void raise(int eventCode) {
    reporter.raise(eventCode);
  }

  private void startWatching() {
    watched = true;
    polling.divert();
    polling.noteDriven();
    driver.watch();
  }

  private void signal(boolean solicited) {
    if (armed == Armed.ANY || (armed == Armed.SOLICITED && solicited)) {
      armed = Armed.NO;
      Objects.requireNonNull(shape.announcer).run();
    }
    wakeWatchers();
  }

  private boolean hasNews() {
    return ring.size() > 0 || polling.hasLeftovers() || overrun || closed;
  }

  private void failQueuePairs() {
    RdmaException cause =
        new RdmaException(
            RdmaException.Reason.OUT_OF_RESOURCES,
            queue + " overran its " + capacity + " entries",
            "make it as deep as its work queues together",
            null);
    reporter.failed(cause);
    for (RequestQueue source : ring.sources()) {
      source.failByOverrun(cause);
    }
  }
}
