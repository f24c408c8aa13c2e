package io.verbs4j.queues;

import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.monitoring.EventReporter;
import io.verbs4j.monitoring.QueuePairCounts;
import io.verbs4j.spi.CompletionDetails;
import io.verbs4j.spi.CompletionDriver;
import io.verbs4j.spi.Delivery;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.DriverCounter;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueueLock;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.spi.SharedQueueDriver;
import io.verbs4j.spi.WorkQueue;
import org.jspecify.annotations.Nullable;

/** A queue pair's state and its two queues, as its driver sees them. Guarded by the queue lock. */
final class WorkQueues implements QueuePairContext {
  final QueuePair queuePair;
  final QueuePairDriver driver;
  final SendQueue sends;
  final ReceiveQueue receives;
  private final QueuePairCounts counts = new QueuePairCounts();

  /** The address of the peer, or of the last one. */
  volatile @Nullable String peer;

  private final QueuePairType type;
  private final @Nullable SharedReceives shared;
  private final EventReporter reporter;
  private final QueueLock lock;
  private final CompletionDetails details;
  private volatile QueuePairState state = QueuePairState.RESET;
  private volatile @Nullable RdmaException failure;
  private boolean closed;

  WorkQueues(QueuePair queuePair, QueuePairShape shape, DomainDriver domain, EventReporter reporter)
      throws RdmaException {
    this.queuePair = queuePair;
    this.reporter = reporter;
    type = shape.type();
    shared = shape.shared();
    SendRules rules = new SendRules(queuePair.device(), shape);
    WorkQueue sendRing =
        WorkQueue.forSends(shape.sendDepth(), shape.sendEntries(), shape.inlineBytes());
    WorkQueue receiveRing =
        shared == null
            ? WorkQueue.forReceives(shape.receiveDepth(), shape.receiveEntries())
            : WorkQueue.forReceives(1, shared.maxBuffers());
    Completions sent = shape.sendCompletions();
    Completions received = shape.receiveCompletions();
    sent.lock().merge(received.lock());
    lock = sent.lock().root();
    HeldLock held = lock.acquire();
    try {
      sent.checkNotOverrun();
      received.checkNotOverrun();
      sends = new SendQueue(this, sendRing, sent, rules);
      receives = new ReceiveQueue(this, receiveRing, received, shared);
      try {
        driver = domain.newQueuePair(this);
      } catch (RdmaException | RuntimeException e) {
        sends.retire();
        receives.retire();
        throw e;
      }
      details = driver.details();
      sends.driver = driver;
    } finally {
      held.release();
    }
  }

  CompletionDetails details() {
    return details;
  }

  @Nullable RdmaException failure() {
    return failure;
  }

  /** Asks the driver to finish the sends before a sequence number, and tells whether it has. */
  boolean tryFinishSends(long upTo) {
    if (!closed && sends().finished() < upTo) {
      driver.draining();
      sendCompletions().progress();
    }
    return sends().finished() >= upTo;
  }

  long deliveryMark() {
    return closed ? 0 : driver.deliveryMark();
  }

  Delivery delivery(long mark) {
    return closed ? Delivery.DONE : driver.delivery(mark);
  }

  void ringForReceives() {
    driver.receivesPosted();
  }

  /** Counts a request that was flushed, or else failed by itself. */
  void countFailure(boolean flushed) {
    if (flushed) {
      counts.flushed++;
    } else {
      counts.failed++;
    }
  }

  void addTo(QueuePairCounts total) {
    counts.addTo(total);
    sends.addTo(total);
    receives.addTo(total);
    total.bytesServedToReads += driver.bytesServedToReads();
    total.bytesServedToWrites += driver.bytesServedToWrites();
  }

  void checkTakes(boolean takes, String what) {
    if (closed) {
      throw new IllegalStateException(queuePair + " is closed");
    }
    if (!takes) {
      throw new IllegalStateException(
          queuePair + " is in state " + state + " and takes no " + what);
    }
  }

  /** Records a move that the driver has made. */
  void enter(QueuePairState next) {
    state = next;
    boolean sending =
        next == QueuePairState.READY_TO_SEND || next == QueuePairState.SEND_QUEUE_DRAINED;
    boolean receiving =
        shared == null && next != QueuePairState.RESET && next != QueuePairState.ERROR;
    sends.runningDepth = sending ? sends.depth() : 0;
    receives.runningDepth = receiving ? receives.depth() : 0;
    if (next == QueuePairState.RESET) {
      sends.discard();
      if (shared != null) {
        // The receive belongs to the shared queue, whose user must get it back.
        receives.flush();
      }
      receives.discard();
    }
    if (next == QueuePairState.RESET || next == QueuePairState.READY_TO_SEND) {
      failure = null;
    }
  }

  /** Stops the driver and flushes, unless that has happened already. */
  boolean halt(RdmaException cause) {
    if (state == QueuePairState.ERROR || state == QueuePairState.RESET) {
      return false;
    }
    driver.halt();
    failInto(QueuePairState.ERROR, cause);
    return true;
  }

  void close(RdmaException cause) {
    halt(cause);
    closed = true;
    driver.close();
    sends.retire();
    receives.retire();
  }

  @Override
  public boolean addSpareSends(int count) {
    sends.addSpare(count);
    return true;
  }

  @Override
  public void completeSend() {
    sends.completeOldest();
  }

  @Override
  public void completeSends(int count, boolean mayStop) {
    sends.completeRun(count, mayStop);
  }

  @Override
  public void completeReceives(int count) {
    receives.completeRun(count, false);
  }

  @Override
  public void wantReceiveDoorbell(boolean wanted) {
    receives.rings = wanted;
  }

  @Override
  public void completeReceive(int opcode, int length, int flags, int immediate) {
    receives.completeWith(opcode, length, flags, immediate);
  }

  @Override
  public void failSend(int statusCode, int vendorError) {
    sends.failOldest(statusCode, vendorError);
  }

  @Override
  public void failReceive(int statusCode, int vendorError) {
    receives.failOldest(statusCode, vendorError);
  }

  @Override
  public void fail(RdmaException cause) {
    failInto(QueuePairState.ERROR, withPeer(cause));
  }

  @Override
  public void failSends(RdmaException cause) {
    failInto(QueuePairState.SEND_QUEUE_ERROR, cause);
  }

  @Override
  public void count(DriverCounter counter) {
    counts.count(counter);
  }

  @Override
  public void raise(int eventCode) {
    reporter.raise(eventCode);
  }

  @Override
  public QueuePairType type() {
    return type;
  }

  @Override
  public CompletionDriver sendCompletions() {
    return sends.completionDriver();
  }

  @Override
  public CompletionDriver receiveCompletions() {
    return receives.completionDriver();
  }

  @Override
  public @Nullable SharedQueueDriver sharedQueue() {
    return shared == null ? null : shared.driver;
  }

  @Override
  public QueueLock lock() {
    return lock;
  }

  @Override
  public QueuePairState state() {
    return state;
  }

  @Override
  public WorkQueue sends() {
    return sends.requests;
  }

  @Override
  public WorkQueue receives() {
    return receives.requests;
  }

  /** A driver that finds its connection ended says why, and this adds with whom. */
  private RdmaException withPeer(RdmaException cause) {
    String address = peer;
    RdmaException.Reason reason = cause.reason();
    boolean ended =
        reason == RdmaException.Reason.DISCONNECTED
            || reason == RdmaException.Reason.PEER_LOST
            || reason == RdmaException.Reason.PROTOCOL_ERROR;
    try {
      return ended && address != null ? Failures.connectionEnded(address, cause) : cause;
    } catch (OutOfMemoryError _) {
      return cause;
    }
  }

  private void failInto(QueuePairState next, RdmaException cause) {
    boolean first = failure == null;
    if (first) {
      failure = cause;
    }
    enter(next);
    sends.flush();
    if (next == QueuePairState.ERROR) {
      receives.flush();
    }
    // Reporting comes last, since it is the only step that allocates.
    if (first && cause.reason() != RdmaException.Reason.DISCONNECTED) {
      reporter.failed(cause);
    }
  }
}
