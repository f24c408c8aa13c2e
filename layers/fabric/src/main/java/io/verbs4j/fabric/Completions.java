package io.verbs4j.fabric;

import io.verbs4j.fabric.link.Hub;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The completion queue of an endpoint's posted operations, whichever provider carried them. Each
 * operation is reported once, and those of a group in order. It cannot overflow. Thread-safe.
 */
public final class Completions {
  /**
   * Is told of each operation that has ended. It runs on the polling thread under no lock, and may
   * post and close.
   */
  @FunctionalInterface
  public interface Handler {
    /**
     * Reports the end of the operation posted with this id, whose buffers are now the caller's
     * again. The failure is null for a success; after a failure the output is undefined.
     */
    void onCompletion(Group group, long id, @Nullable CollectiveException failure);
  }

  private final ArrayDeque<Call> ended = new ArrayDeque<>();
  private final Hub hub;
  private final BooleanSupplier hasAny;

  Completions(Hub hub) {
    this.hub = hub;
    hasAny = () -> !ended.isEmpty();
  }

  /**
   * Drives the operations, and passes up to {@code limit} completions to the handler. It never
   * blocks. A limit of 0 only drives. An exception from the handler comes out of this call, and
   * that completion is not passed again.
   *
   * @return how many were passed
   * @throws IllegalArgumentException if the limit is negative
   */
  public int poll(Handler handler, int limit) {
    if (limit < 0) {
      throw new IllegalArgumentException("the limit cannot be " + limit);
    }
    try (var _ = hub.hold()) {
      hub.poll();
    }
    return deliver(handler, limit);
  }

  /**
   * As {@link #poll}, but waits until there is at least one completion.
   *
   * @return how many were passed; 0 if the time ran out
   * @throws IllegalArgumentException if the limit is below 1
   * @throws IllegalStateException if there is no completion and the endpoint is, or gets, closed
   * @throws InterruptedException if the thread is interrupted; the operations go on
   */
  public int await(Handler handler, int limit, Duration timeout) throws InterruptedException {
    if (limit < 1) {
      throw new IllegalArgumentException("the limit must be at least 1, not " + limit);
    }
    long start = System.nanoTime();
    long nanos = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
    int passed = 0;
    while (passed == 0 && awaitAny(nanos - (System.nanoTime() - start))) {
      passed = deliver(handler, limit);
    }
    if (passed == 0 && hub.isStopped()) {
      throw new IllegalStateException("the endpoint is closed");
    }
    return passed;
  }

  private boolean awaitAny(long nanos) throws InterruptedException {
    try (var _ = hub.hold()) {
      return hub.await(hasAny, nanos);
    }
  }

  void add(Call call) {
    ended.add(call);
  }

  private int deliver(Handler handler, int limit) {
    for (int passed = 0; passed < limit; passed++) {
      Call call;
      long id;
      CollectiveException failure;
      try (var _ = hub.hold()) {
        call = ended.poll();
        if (call == null) {
          return passed;
        }
        id = call.id;
        failure = call.failure;
        call.recycle();
      }
      handler.onCompletion(call.group(), id, failure);
    }
    return limit;
  }
}
