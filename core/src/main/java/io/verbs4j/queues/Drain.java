package io.verbs4j.queues;

import io.verbs4j.QueuePair;
import io.verbs4j.spi.Delivery;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.Sleeper;
import java.util.function.BooleanSupplier;

/** Waits for a queue pair's sends to reach the peer, driving the device meanwhile. */
final class Drain {
  private static final long LONGEST_DRAIN_PAUSE_NANOS = 1_000_000;

  private Drain() {}

  /** See {@link QueuePair#drain}. */
  static boolean await(WorkQueues work, long deadline) throws InterruptedException {
    long posted = posted(work);
    if (!lookUntil(deadline, () -> hasSent(work, posted))) {
      return false;
    }
    long mark = deliveryMark(work);
    return lookUntil(deadline, () -> delivery(work, mark) != Delivery.PENDING)
        && delivery(work, mark) == Delivery.DONE;
  }

  // Unsignalled sends finish without waking anybody, so the condition is checked at growing
  // intervals.
  private static boolean lookUntil(long deadline, BooleanSupplier done)
      throws InterruptedException {
    for (long pause = 1000;
        !done.getAsBoolean();
        pause = Math.min(2 * pause, LONGEST_DRAIN_PAUSE_NANOS)) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      if (deadline - System.nanoTime() <= 0) {
        return false;
      }
      // Sleeps through the sleeper, since this thread may have borrowed descriptors that the sends
      // depend on.
      Sleeper.after(null).sleep(pause);
    }
    return true;
  }

  private static long posted(WorkQueues work) {
    HeldLock held = work.lock().acquire();
    try {
      return work.sends().posted();
    } finally {
      held.release();
    }
  }

  private static boolean hasSent(WorkQueues work, long upTo) {
    HeldLock held = work.lock().acquire();
    try {
      return work.tryFinishSends(upTo);
    } finally {
      held.release();
    }
  }

  private static long deliveryMark(WorkQueues work) {
    HeldLock held = work.lock().acquire();
    try {
      return work.deliveryMark();
    } finally {
      held.release();
    }
  }

  private static Delivery delivery(WorkQueues work, long mark) {
    HeldLock held = work.lock().acquire();
    try {
      return work.delivery(mark);
    } finally {
      held.release();
    }
  }
}
