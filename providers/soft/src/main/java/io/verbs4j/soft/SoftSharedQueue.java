package io.verbs4j.soft;

import io.verbs4j.AsyncEvent;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.SharedQueueContext;
import io.verbs4j.spi.SharedQueueDriver;
import io.verbs4j.spi.WorkQueue;
import java.util.ArrayDeque;

/** Hands the receives of a shared queue to its queue pairs, one for each arriving message. */
final class SoftSharedQueue implements SharedQueueDriver {
  final SoftDomain domain;
  private final SharedQueueContext context;
  private final ArrayDeque<Activity> starved = new ArrayDeque<>();
  private int limit;

  SoftSharedQueue(SoftDomain domain, SharedQueueContext context) {
    this.domain = domain;
    this.context = context;
  }

  /**
   * Moves a receive to the given queue or, if there is none, arranges for the taker to be served
   * when one is posted.
   */
  boolean take(WorkQueue into, Activity taker) {
    HeldLock held = context.lock().acquire();
    try {
      WorkQueue receives = context.receives();
      if (receives.isEmpty()) {
        if (!taker.starved) {
          taker.starved = true;
          starved.add(taker);
        }
        return false;
      }
      receives.moveTo(into, 1);
      if (receives.size() < limit) {
        limit = 0;
        context.raise(AsyncEvent.Type.SHARED_QUEUE_LIMIT_REACHED.code());
      }
      return true;
    } finally {
      held.release();
    }
  }

  void forget(Activity taker) {
    HeldLock held = context.lock().acquire();
    try {
      if (taker.starved) {
        starved.remove(taker);
      }
    } finally {
      held.release();
    }
  }

  @Override
  public void receivesPosted() {
    for (Activity taker = starved.poll(); taker != null; taker = starved.poll()) {
      taker.starved = false;
      taker.serveSoon();
    }
  }

  @Override
  public void arm(int newLimit) {
    limit = newLimit;
  }

  @Override
  public int limit() {
    return limit;
  }

  @Override
  public void close() {}
}
