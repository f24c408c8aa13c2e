package io.verbs4j.fabric;

import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The future of an operation. The operation <em>ends</em> under the hub's lock, and the future is
 * completed afterwards, since completing runs the user's code. A thread that waits for the future
 * drives the endpoint.
 */
final class OperationFuture<T extends @Nullable Object> extends CompletableFuture<T> {
  private final Futures futures;

  /**
   * For a receive or a probe: withdraws it unless it has found its message. Runs under the lock.
   */
  @Nullable BooleanSupplier withdrawal;

  /** For any other operation: stops it by failing its group. Runs under the lock. */
  Runnable giveUp = () -> {};

  private volatile boolean ended;
  private @Nullable T value;
  private @Nullable Throwable failure;

  OperationFuture(Futures futures) {
    this.futures = futures;
  }

  /** Records the outcome. Only the first call counts. Needs the lock. */
  void end(@Nullable T result, @Nullable Throwable why) {
    if (!ended) {
      value = result;
      failure = why;
      futures.add(this);
      ended = true;
    }
  }

  boolean hasEnded() {
    return ended;
  }

  /** Completes the future with the recorded outcome. Call after {@link #end}, under no lock. */
  @SuppressWarnings("NullAway") // the value is null only where T allows it
  void publish() {
    if (failure == null) {
      super.complete(value);
    } else {
      super.completeExceptionally(failure);
    }
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    futures.drive(this, Long.MAX_VALUE);
    return super.get();
  }

  @Override
  public T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    futures.drive(this, unit.toNanos(timeout));
    return super.get(0, unit);
  }

  @Override
  public T join() {
    for (boolean interrupted = false; ; interrupted = true) {
      try {
        futures.drive(this, Long.MAX_VALUE);
        if (interrupted) {
          Thread.currentThread().interrupt();
        }
        return super.join();
      } catch (InterruptedException _) {
        // The interrupt is restored before returning.
      }
    }
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    return isCancelled() || (withdrawal != null && endEarly(null, new CancellationException()));
  }

  @Override
  public boolean complete(T result) {
    return endEarly(result, null);
  }

  @Override
  public boolean completeExceptionally(Throwable why) {
    return endEarly(null, Objects.requireNonNull(why));
  }

  /**
   * Stops the operation because the user completed its future, as {@code orTimeout} does, and so
   * regards the buffers as free.
   */
  private boolean endEarly(@Nullable T result, @Nullable Throwable why) {
    boolean stopped =
        futures.underLock(() -> {
          if (ended || (withdrawal != null && !withdrawal.getAsBoolean())) {
            return false;
          }
          end(result, why);
          if (withdrawal == null) {
            giveUp.run();
          }
          return true;
        });
    if (stopped) {
      publish();
    }
    return stopped;
  }
}
