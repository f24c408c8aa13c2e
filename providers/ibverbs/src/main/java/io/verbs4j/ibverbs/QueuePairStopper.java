package io.verbs4j.ibverbs;

import io.verbs4j.CompletionStatus;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueuePairContext;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Stops a device's queue pair when it fails or is halted. Everything here runs under its queue
 * lock.
 *
 * <p>A device takes a moment to flush, and may use a posted buffer until it has. No poll or post
 * waits for that. After a failure a timer looks again, and a call that must wait, such as closing,
 * gives up the queue lock meanwhile.
 */
final class QueuePairStopper {
  // Tests lengthen this time, so as not to race it.
  static volatile long longestFlushNanos = 500_000_000;

  private static final long FLUSH_PAUSE_NANOS = 50_000;
  private static final Duration SETTLE_PAUSE = Duration.ofNanos(200_000);

  /** What the device is flushing. Core keeps new requests until it flushes them itself. */
  private enum Flush {
    NOTHING,
    SENDS,
    EVERYTHING
  }

  private final NativeQueuePair pair;
  private final QueuePairContext context;
  private final NativeDevice device;
  private final Adapter adapter;
  private final List<Integer> eventsAfterFlush = new ArrayList<>(0);
  private @Nullable RdmaException failure;
  private Flush flush = Flush.NOTHING;
  private long flushDeadline;
  private boolean isAwaited;
  private boolean settlesLater;

  QueuePairStopper(NativeQueuePair pair, QueuePairContext context, NativeDevice device) {
    this.pair = pair;
    this.context = context;
    this.device = device;
    adapter = device.adapter;
  }

  /** Stops the queue pair at core's request. Core flushes what is left. */
  void halt() {
    pair.drainCompletions();
    boolean healthy = failure == null;
    stop();
    if (healthy && adapter.has(Quirk.BLAMES_OWN_CLOSE)) {
      pair.sends().discard();
    } else {
      pair.sends().settle();
    }
    // The queue pair failed by itself before it was halted, and that failure is the first cause.
    if (!healthy && failure != null && failure.reason() != Reason.DISCONNECTED) {
      context.fail(takeFailure());
    }
    failure = null;
  }

  /**
   * Asks the device whether it has failed the queue pair without reporting it, and if so waits for
   * the flush.
   */
  void uncoverFailure() {
    if (pair.isWorking() && pair.isNatively(QueuePairState.ERROR)) {
      failNow(new RdmaException(Reason.REQUEST_FAILED, adapter.name + " stopped the queue pair"));
      if (flush != Flush.NOTHING) {
        awaitFlush(this::isFlushed);
        flushDeadline = System.nanoTime();
        settleFailure();
      }
    }
  }

  boolean takesSends() {
    return flush == Flush.NOTHING;
  }

  boolean takesReceives() {
    return flush != Flush.EVERYTHING;
  }

  /** Keeps an event until the flush has ended; false if there is no flush. */
  boolean holdsBack(int event) {
    return flush != Flush.NOTHING && eventsAfterFlush.add(event);
  }

  void forgetFailure() {
    failure = null;
  }

  /** Whether the queue pair has failed, and core has not been told yet. */
  boolean isFailing() {
    return failure != null;
  }

  /** Throws on a full heap, before a failure is half recorded. */
  void checkRoomToFail() {
    if (failure == null && pair.isWorking()) {
      HeapHeadroom.checkRoom();
    }
  }

  /** Notes that a completion has this error status. */
  void failed(int status, String kind, long id) {
    boolean flushed = status == CompletionStatus.FLUSHED.code();
    // An iWARP attempt has failed, and the connection manager is about to say why.
    if (flushed && adapter.iwarp && context.state() == QueuePairState.INIT) {
      return;
    }
    if (failure != null && (flushed || failure.reason() != Reason.DISCONNECTED)) {
      return;
    }
    failSoon(QueuePairFailures.ofCompletion(adapter.name, status, kind, id));
  }

  /** Notes that the driver refused something that core had found legal. */
  void refused(String action, int errno) {
    if (failure == null) {
      failSoon(Errors.of(action, new ErrnoException(adapter.name, errno)));
    }
  }

  /** Has the device flush after a failure, and once it has, tells core. Never waits. */
  void settleFailure() {
    if (failure == null || !pair.isWorking() || isAwaited) {
      return;
    }
    if (flush == Flush.NOTHING) {
      startFlush();
    } else if (flush == Flush.SENDS && pair.isNatively(QueuePairState.ERROR)) {
      flush = Flush.EVERYTHING;
    }
    pair.drainCompletions();
    if (!pair.isWorking() || isWorthWaiting(this::isFlushed, flushDeadline)) {
      return;
    }
    boolean onlySends = flush == Flush.SENDS;
    endFlush();
    pair.sends().settle();
    if (onlySends) {
      context.failSends(takeFailure());
    } else {
      context.fail(takeFailure());
    }
  }

  private void startFlush() {
    boolean onlySends =
        context.type() != QueuePairType.RELIABLE_CONNECTED
            && pair.isNatively(QueuePairState.SEND_QUEUE_ERROR);
    pair.drainCompletions();
    boolean flushes = onlySends || pair.moveQuietly(QueuePairState.ERROR);
    flushDeadline = System.nanoTime() + (flushes ? longestFlushNanos : 0);
    flush = onlySends ? Flush.SENDS : Flush.EVERYTHING;
  }

  /** Makes the pump retry {@link #settleFailure} until core has been told of the failure. */
  private void settleAfterPause() {
    if (!settlesLater) {
      device.pump().schedule(SETTLE_PAUSE, this::settleAgain);
      settlesLater = true;
    }
  }

  private void settleAgain() {
    HeldLock held = context.lock().acquire();
    try {
      settlesLater = false;
      if (failure != null && pair.isWorking()) {
        settleAfterPause();
        settleFailure();
      }
    } finally {
      held.release();
    }
  }

  private RdmaException takeFailure() {
    RdmaException cause = Objects.requireNonNull(failure);
    failure = null;
    return cause;
  }

  private void failSoon(RdmaException cause) {
    if (pair.isWorking()) {
      if (failure == null) {
        pair.sendCompletions().settleLater(this);
        settleAfterPause();
      }
      failure = cause;
    }
  }

  void failNow(RdmaException cause) {
    if (failure == null || failure.reason() == Reason.DISCONNECTED) {
      failure = cause;
    }
    settleAfterPause();
    settleFailure();
  }

  /**
   * Enters the error state, and takes the completions that the device still has, which mlx4 and
   * mlx5 would erase on a reset or destroy.
   */
  void stop() {
    flush = Flush.EVERYTHING;
    pair.drainCompletions();
    if (adapter.iwarp && failure == null && context.state() == QueuePairState.READY_TO_SEND) {
      // Draining closes the stream in good order, where the error state would reset it.
      pair.moveQuietly(QueuePairState.SEND_QUEUE_DRAINED);
      awaitFlush(pair.receives()::isQuiet);
    }
    if (pair.moveQuietly(QueuePairState.ERROR)) {
      awaitFlush(this::isFlushed);
    }
    endFlush();
  }

  private boolean isFlushed() {
    // A device flushes only what has not finished, so it takes a marker to see that all has.
    pair.sends().mark();
    return pair.sends().isQuiet()
        && (flush == Flush.SENDS || (pair.receives().isQuiet() && pair.hasLeftSharedQueue()));
  }

  private void endFlush() {
    pair.drainCompletions();
    pair.receives().settle();
    if (flush == Flush.EVERYTHING) {
      pair.flushed();
    }
    flush = Flush.NOTHING;
    for (int type : eventsAfterFlush) {
      context.lock().defer(() -> context.raise(type));
    }
    eventsAfterFlush.clear();
  }

  /**
   * Waits for a flush, on the control path, whose lock keeps the queue pair open while other
   * threads poll and post.
   */
  void awaitFlush(BooleanSupplier done) {
    long deadline = System.nanoTime() + longestFlushNanos;
    isAwaited = true;
    try {
      for (pair.drainCompletions(); isWorthWaiting(done, deadline); pair.drainCompletions()) {
        if (Thread.holdsLock(device.control)) {
          context.lock().releaseFor(FLUSH_PAUSE_NANOS);
        } else {
          LockSupport.parkNanos(FLUSH_PAUSE_NANOS);
        }
      }
    } finally {
      isAwaited = false;
    }
  }

  private boolean isWorthWaiting(BooleanSupplier done, long deadline) {
    return !adapter.has(Quirk.FLUSHES_IN_THE_CALL)
        && !done.getAsBoolean()
        && !pair.sendCompletions().isBroken()
        && !pair.receiveCompletions().isBroken()
        && deadline - System.nanoTime() > 0;
  }
}
