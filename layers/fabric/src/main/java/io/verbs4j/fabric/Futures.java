package io.verbs4j.fabric;

import io.verbs4j.fabric.link.Hub;
import java.util.ArrayDeque;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Completes an endpoint's futures under no lock. A thread that is starting or awaiting a future
 * also completes the ended ones that have no dependent stages, which saves waking another thread.
 * The rest go to a pool that does nothing else, so that the user's code cannot hold up the links.
 */
final class Futures {
  private static final class Completer extends ForkJoinWorkerThread {
    Completer(ForkJoinPool pool, String name) {
      super(pool);
      setName(name);
      setContextClassLoader(Futures.class.getClassLoader());
    }
  }

  // A stage that waits for another future does not count: the pool adds a thread in its place.
  private static final int PARALLEL_STAGES = 4;
  private static final int MOST_THREADS = 256;
  private static final long IDLE_MILLIS = 500;

  // How soon the background thread takes over. It is short, since the caller may wait on a derived
  // future, which drives nothing.
  private static final long TAKE_OVER_NANOS = 50_000;

  private final Hub hub;
  private final Executor completer;
  private final ArrayDeque<OperationFuture<?>> ended = new ArrayDeque<>();
  private int completingCallers;

  Futures(Hub hub, String threadName) {
    this.hub = hub;
    completer =
        new ForkJoinPool(
            PARALLEL_STAGES,
            pool -> new Completer(pool, threadName),
            null,
            /* asyncMode= */ true,
            0,
            MOST_THREADS,
            1,
            _ -> true,
            IDLE_MILLIS,
            TimeUnit.MILLISECONDS);
  }

  /**
   * Creates a future, runs {@code operation} with it under the lock, and returns it. The operation
   * must end the future.
   */
  <T extends @Nullable Object> OperationFuture<T> start(Consumer<OperationFuture<T>> operation) {
    OperationFuture<T> future = new OperationFuture<>(this);
    try (var _ = hub.hold()) {
      completingCallers++;
      try {
        operation.accept(future);
        hub.begin(TAKE_OVER_NANOS);
      } finally {
        completingCallers--;
      }
    } finally {
      publishEnded(future);
    }
    return future;
  }

  /** Drives the endpoint until the future is done or {@code nanos} have passed. */
  void drive(OperationFuture<?> future, long nanos) throws InterruptedException {
    long start = System.nanoTime();
    BooleanSupplier hasNews = () -> future.hasEnded() || future.isDone() || !ended.isEmpty();
    for (boolean inTime = true; inTime && !future.isDone(); ) {
      try (var _ = hub.hold()) {
        hub.checkNotReentered();
        completingCallers++;
        try {
          inTime = hub.await(hasNews, Math.max(0, nanos) - (System.nanoTime() - start));
        } finally {
          completingCallers--;
        }
      } finally {
        publishEnded(future);
      }
    }
  }

  boolean underLock(BooleanSupplier step) {
    try (var _ = hub.hold()) {
      hub.checkNotReentered();
      return step.getAsBoolean();
    }
  }

  /** Queues a future that has ended, to be completed outside the lock. Needs the lock. */
  void add(OperationFuture<?> future) {
    if (completingCallers > 0) {
      ended.add(future);
      hub.wakeWaiters();
    } else {
      completer.execute(future::publish);
    }
  }

  private void publishEnded(OperationFuture<?> own) {
    for (OperationFuture<?> next; (next = takeEnded()) != null; ) {
      if (next.getNumberOfDependents() == 0) {
        next.publish();
      } else if (!next.equals(own)) {
        completer.execute(next::publish);
      }
    }
    if (own.hasEnded()) {
      own.publish();
    }
  }

  private @Nullable OperationFuture<?> takeEnded() {
    try (var _ = hub.hold()) {
      return ended.poll();
    }
  }
}
