package io.verbs4j.shm;

import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;
import java.util.function.BooleanSupplier;

/** A queue pair of the shared-memory device. */
abstract class ShmEndpoint extends Endpoint {
  /** Enough steps to empty a ring, and no more, in case the peer keeps filling it. */
  private static final int STEPS_TO_EXHAUST = 256;

  private static final int IDLE_POLLS_TO_CONFIRM = 128;

  final ShmDevice device;
  private long receivesSeen;
  private long idlePolls;

  ShmEndpoint(ShmDevice device, SoftDomain domain, QueuePairContext queues) {
    super(domain, queues);
    this.device = device;
  }

  /** Takes over a link that another queue pair has made to this one. Needs both locks. */
  abstract void called(ShmLink link, QueuePairLinker.Address caller);

  /**
   * Called when the peer has closed the link's socket, or died. What it left in the ring is still
   * there.
   */
  abstract void linkEnded(ShmLink link);

  /** Repeats a step for as long as it finds work that was already waiting. */
  static void exhaust(BooleanSupplier step) {
    int steps = 0;
    while (steps < STEPS_TO_EXHAUST && step.getAsBoolean()) {
      steps++;
    }
  }

  final void noteWork() {
    idlePolls = 0;
  }

  /** Whether the last step found nothing to do. */
  final boolean wasIdle() {
    return idlePolls > 0;
  }

  /** Counts an idle step, and tells whether it is time for {@link ShmLink#confirmAnnouncement}. */
  final boolean hasTurnedIdle() {
    return (++idlePolls & (IDLE_POLLS_TO_CONFIRM - 1)) == 0;
  }

  /** Whether the receive queue was empty until this post. Call at each receive doorbell. */
  final boolean hadNoReceive() {
    WorkQueue receives = queues().receives();
    boolean wasEmpty = receives.finished() >= receivesSeen;
    receivesSeen = receives.posted();
    return wasEmpty;
  }

  /** Closes a link once the current step has ended, since that step may still use its memory. */
  final void closeAfterStep(ShmLink link) {
    queues().lock().defer(link::close);
  }

  final ShmDevice device() {
    return device;
  }
}
