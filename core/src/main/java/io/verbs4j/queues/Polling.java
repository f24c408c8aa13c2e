package io.verbs4j.queues;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueueLock;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Hands a queue's entries to pollers. Usually one thread polls and no entry is waiting, so the
 * driver completes straight into the first batch. In every other case polls are <em>diverted</em>:
 * entries then go through the {@link CompletionRing}.
 */
public final class Polling {
  // Driving the device may be a system call, so a poll that finds waiting entries skips it. Two
  // polls cover a message and the completion of its answer; more would starve the peer.
  private static final int MOST_POLLS_WITHOUT_DRIVING = 2;

  private final CompletionBatch first;

  private final Completions queue;
  private final CompletionRing ring;
  private final QueueLock lock;

  // Further batches, which only threads that poll at the same time need.
  private final List<CompletionBatch> others = new ArrayList<>(0);
  private @Nullable CompletionBatch suspended;
  private boolean diverted;

  // How many more polls may take waiting entries without driving the device.
  private int pollsWithoutDriving;

  // The entries that the first batch had when the current poll was diverted.
  private int takenDirectly;

  Polling(Completions queue) {
    this.queue = queue;
    ring = queue.ring;
    lock = queue.lock();
    first = newBatch();
  }

  /** See {@link CompletionQueue#poll}. */
  public int poll(CompletionHandler handler, int limit) {
    if (limit < 1) {
      throw new IllegalArgumentException("the limit must be at least 1, not " + limit);
    }
    CompletionBatch batch = take(limit, true);
    if (batch == null) {
      return 0;
    }
    boolean more = batch.mayHaveMore();
    int passed = handOver(batch, handler);
    return more && passed < limit ? passed + pollOn(handler, limit - passed) : passed;
  }

  CompletionBatch firstBatch() {
    return first;
  }

  /** Makes later completions and polls go through the ring. */
  void divert() {
    diverted = true;
    takenDirectly += first.seal();
  }

  /** The entries that the poll under way has already taken, and that still count as the queue's. */
  int takenDirectly() {
    return takenDirectly;
  }

  /** Whether a handler has thrown, and left entries to be passed. */
  boolean hasLeftovers() {
    return suspended != null;
  }

  /** Drives the device for a poller or a waiter. */
  void drive(int wanted) {
    pollsWithoutDriving = MOST_POLLS_WITHOUT_DRIVING;
    queue.pollDriver(wanted);
  }

  /** Records that something other than a poll has just driven the device. */
  void noteDriven() {
    pollsWithoutDriving = MOST_POLLS_WITHOUT_DRIVING;
  }

  private int pollOn(CompletionHandler handler, int limit) {
    int passed = 0;
    for (boolean more = true; more && passed < limit; ) {
      CompletionBatch batch = take(limit - passed, false);
      more = batch != null && batch.mayHaveMore();
      passed += batch == null ? 0 : handOver(batch, handler);
    }
    return passed;
  }

  private int handOver(CompletionBatch batch, CompletionHandler handler) {
    int count = batch.toPass();
    try {
      batch.deliver(handler);
    } finally {
      if (!batch.freeIfExhausted()) {
        keep(batch);
      }
    }
    return count;
  }

  /**
   * A batch of at most {@code limit} entries, or null if there are none.
   *
   * @param fresh whether this starts a poll; if not, a queue that has ended just gives null
   */
  private @Nullable CompletionBatch take(int limit, boolean fresh) {
    HeldLock held = lock.acquire();
    CompletionBatch batch = first;
    boolean direct = !diverted && batch.isFree();
    try {
      if (direct) {
        int most = Math.min(limit, batch.capacity());
        batch.open(most);
        pollsWithoutDriving = MOST_POLLS_WITHOUT_DRIVING;
        queue.pollDriver(most);
        batch.seal();
        if (diverted && fresh && batch.count() == 0 && ring.size() == 0) {
          queue.checkNotOverrun();
        }
        batch = diverted ? finish(batch, most) : batch.claim();
      } else {
        batch = takeFromRing(limit, fresh);
      }
    } catch (Throwable e) {
      rescue(direct, held);
      throw e;
    }
    try {
      held.release();
    } catch (Throwable deferredTaskFailed) {
      if (batch != null) {
        keep(batch);
      }
      throw deferredTaskFailed;
    }
    return batch;
  }

  /**
   * Keeps the entries that a driver wrote into the first batch before it threw, as on a full heap.
   */
  private void rescue(boolean direct, HeldLock held) {
    try {
      takenDirectly = 0;
      if (direct && first.claim() != null) {
        suspend(first);
      }
    } finally {
      first.seal();
      held.release();
    }
  }

  private @Nullable CompletionBatch takeFromRing(int limit, boolean fresh) {
    if (!fresh && queue.hasClosed()) {
      return null;
    }
    queue.checkOpen();
    checkNotNested();
    CompletionBatch batch = suspended;
    if (batch != null) {
      suspended = batch.nextSuspended;
      batch.resume(limit);
      return batch;
    }
    batch = freeBatch();
    int most = Math.min(limit, batch.capacity());
    if (ring.size() > 0 && pollsWithoutDriving > 0 && !queue.completesByItself()) {
      pollsWithoutDriving--;
    } else {
      // Asks for at least one, or a program whose own requests keep the ring filled would never
      // receive from its peer.
      drive(Math.max(1, most - ring.size()));
    }
    if (ring.size() == 0 && fresh) {
      queue.checkNotOverrun();
    }
    batch.open(0);
    return finish(batch, most);
  }

  private @Nullable CompletionBatch finish(CompletionBatch batch, int most) {
    takenDirectly = 0;
    ring.moveTo(batch, most);
    CompletionBatch claimed = batch.claim();
    diverted = ring.size() > 0 || suspended != null || isAnyOtherHeld() || !queue.isPlain();
    return claimed;
  }

  /**
   * Whether a thread holds a batch other than the first. Its handler may try to poll, and only a
   * diverted poll checks for that.
   */
  private boolean isAnyOtherHeld() {
    for (int i = 0; i < others.size(); i++) {
      if (!others.get(i).isFree()) {
        return true;
      }
    }
    return false;
  }

  private void keep(CompletionBatch batch) {
    HeldLock held = lock.acquire();
    try {
      suspend(batch);
    } finally {
      held.release();
    }
  }

  private void suspend(CompletionBatch batch) {
    batch.suspend();
    batch.nextSuspended = suspended;
    suspended = batch;
    diverted = true;
    queue.wakeWatchers();
  }

  private void checkNotNested() {
    boolean nested = first.isHeldByCaller();
    for (int i = 0; i < others.size(); i++) {
      nested |= others.get(i).isHeldByCaller();
    }
    if (nested) {
      throw new IllegalStateException("a completion handler cannot poll its own queue");
    }
  }

  private CompletionBatch freeBatch() {
    if (first.isFree()) {
      return first;
    }
    for (int i = 0; i < others.size(); i++) {
      if (others.get(i).isFree()) {
        return others.get(i);
      }
    }
    others.add(newBatch());
    return others.getLast();
  }

  private CompletionBatch newBatch() {
    return new CompletionBatch(Math.min(CompletionBatch.LARGEST, queue.capacity()), queue.fields);
  }
}
