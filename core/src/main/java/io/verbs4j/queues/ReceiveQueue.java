package io.verbs4j.queues;

import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.memory.Rights;
import io.verbs4j.monitoring.QueuePairCounts;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.Registration;
import io.verbs4j.spi.WorkQueue;
import org.jspecify.annotations.Nullable;

/** A queue pair's receives. With a shared queue, it holds the one that a message is filling. */
public final class ReceiveQueue extends RequestQueue implements ReceiveTarget {
  /** Whether each post rings the driver's doorbell. */
  boolean rings = true;

  private final @Nullable SharedReceives shared;

  ReceiveQueue(
      WorkQueues owner,
      WorkQueue requests,
      Completions completions,
      @Nullable SharedReceives shared) {
    super(owner, requests, completions, owner.type() == QueuePairType.UNRELIABLE_DATAGRAM);
    this.shared = shared;
  }

  public boolean post(long id, Registration memory, long offset, int length) {
    memory.check(domain, offset, length, Rights.LOCAL_WRITE);
    HeldLock held = lock.acquire();
    try {
      if (!runsAndHasRoom() && !admits(1)) {
        return false;
      }
      requests.appendReceive(id, memory.address() + offset, memory.localKey(), length);
      if (rings || runningDepth == 0) {
        ring();
      }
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
      staged.moveTo(requests, staged.size());
      ring();
      return true;
    } finally {
      held.release();
    }
  }

  @Override
  public void checkPosted(boolean posted) {
    if (!posted) {
      throw Staging.full("receive", queuePair, depth());
    }
  }

  void completeWith(int opcode, int length, int flags, int immediate) {
    long id = requests.id(requests.oldest());
    requests.finishOldest();
    completed++;
    bytes += length;
    int shown = immediate == 0 ? flags : flags | Entries.DETAILED;
    report(id, Entries.header(opcode, shown, 0, length), Entries.extra(immediate, 0));
  }

  void addTo(QueuePairCounts total) {
    total.receivesCompleted += completed;
    total.bytesReceived += bytes;
  }

  /** Whether there is room for this many receives. Throws if the queue takes none in this state. */
  private boolean admits(int count) {
    if (runningDepth == 0) {
      owner.checkTakes(owner.state() != QueuePairState.RESET, "receive; move it to INIT first");
      if (shared != null) {
        throw new IllegalStateException(queuePair + " takes its receives from " + shared);
      }
    }
    return hasRoom(count);
  }

  private void ring() {
    if (runningDepth > 0) {
      owner.ringForReceives();
    } else {
      flush();
    }
  }
}
