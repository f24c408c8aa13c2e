package io.verbs4j.queues;

import io.verbs4j.Limit;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RdmaException;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.memory.Rights;
import io.verbs4j.monitoring.DeviceMonitor;
import io.verbs4j.monitoring.EventReporter;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueueLock;
import io.verbs4j.spi.Registration;
import io.verbs4j.spi.SharedQueueContext;
import io.verbs4j.spi.SharedQueueDriver;
import io.verbs4j.spi.WorkQueue;
import io.verbs4j.values.Checks;
import java.util.stream.LongStream;

/** The receives of a {@link SharedReceiveQueue}, under a lock of their own. */
public final class SharedReceives implements ReceiveTarget, SharedQueueContext {
  final SharedQueueDriver driver;

  private final SharedReceiveQueue queue;
  private final ProtectionDomain domain;
  private final EventReporter reporter;
  private final QueueLock lock = new QueueLock(null, false);
  private volatile WorkQueue receives;
  private boolean closed;

  public SharedReceives(
      SharedReceiveQueue queue, WorkQueue receives, DomainDriver in, DeviceMonitor monitor)
      throws RdmaException {
    this.queue = queue;
    this.receives = receives;
    domain = queue.domain();
    reporter = new EventReporter(monitor, queue);
    driver = in.newSharedQueue(this);
  }

  @Override
  public int depth() {
    return receives.depth();
  }

  @Override
  public int maxBuffers() {
    return receives.maxBuffers();
  }

  public boolean post(long id, Registration memory, long offset, int length) {
    memory.check(domain, offset, length, Rights.LOCAL_WRITE);
    HeldLock held = lock.acquire();
    try {
      if (!admits(1)) {
        return false;
      }
      receives.appendReceive(id, memory.address() + offset, memory.localKey(), length);
      driver.receivesPosted();
      return true;
    } finally {
      held.release();
    }
  }

  @Override
  public boolean postAll(WorkQueue staged) {
    HeldLock held = lock.acquire();
    try {
      if (!admits(staged.size())) {
        return false;
      }
      staged.moveTo(receives, staged.size());
      driver.receivesPosted();
      return true;
    } finally {
      held.release();
    }
  }

  @Override
  public void checkPosted(boolean posted) {
    if (!posted) {
      throw Staging.full("receive", queue, depth());
    }
  }

  public void arm(int limit) throws RdmaException {
    HeldLock held = lock.acquire();
    try {
      checkOpen();
      driver.arm(Checks.inRange("the limit", limit, 0, depth()));
    } finally {
      held.release();
    }
  }

  public int limit() throws RdmaException {
    HeldLock held = lock.acquire();
    try {
      checkOpen();
      return driver.limit();
    } finally {
      held.release();
    }
  }

  public void resize(int depth) throws RdmaException {
    HeldLock held = lock.acquire();
    try {
      checkOpen();
      int least = Math.max(1, Math.max(receives.size() + driver.held(), driver.limit()));
      Checks.withinLimit(
          "the depth", depth, least, domain.device().info(), Limit.SHARED_QUEUE_DEPTH);
      WorkQueue resized = WorkQueue.forReceives(depth, maxBuffers());
      driver.resize(depth);
      receives.moveTo(resized, receives.size());
      receives = resized;
    } finally {
      held.release();
    }
  }

  public void close() {
    HeldLock held = lock.acquire();
    try {
      closed = true;
      driver.close();
    } finally {
      held.release();
    }
    reporter.close();
  }

  /** Once the queue is closed: removes the receives that never completed, and gives their ids. */
  public long[] takeUnused() {
    HeldLock held = lock.acquire();
    try {
      LongStream.Builder ids = LongStream.builder();
      driver.releaseHeld(ids);
      for (long sequence = receives.finished(); sequence < receives.posted(); sequence++) {
        ids.add(receives.id(receives.at(sequence)));
      }
      receives.clear();
      return ids.build().toArray();
    } finally {
      held.release();
    }
  }

  @Override
  public QueueLock lock() {
    return lock;
  }

  @Override
  public WorkQueue receives() {
    return receives;
  }

  @Override
  public void raise(int eventCode) {
    reporter.raise(eventCode);
  }

  @Override
  public String toString() {
    return queue.toString();
  }

  private boolean admits(int count) {
    checkOpen();
    return receives.size() + driver.held() + count <= depth();
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException(queue + " is closed");
    }
  }
}
