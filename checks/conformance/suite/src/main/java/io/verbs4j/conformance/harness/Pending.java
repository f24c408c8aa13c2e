package io.verbs4j.conformance.harness;

import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A step that is running at an end. */
public final class Pending<T> {
  private final String end;
  private final Future<byte[]> outcome;
  private final Duration limit;

  Pending(String end, Future<byte[]> outcome, Duration limit) {
    this.end = end;
    this.outcome = outcome;
    this.limit = limit;
  }

  /** Waits for the step, and returns or throws what it did. */
  @SuppressWarnings("unchecked") // the job was a Query<T>
  public T get() throws Exception {
    Job.Outcome result;
    try {
      result = (Job.Outcome) Wire.decode(outcome.get(limit.toNanos(), TimeUnit.NANOSECONDS));
    } catch (TimeoutException e) {
      throw new AssertionError("a step at end " + end + " still runs after " + limit, e);
    }
    Throwable failure = result.failure();
    if (failure == null) {
      return (T) result.value();
    }
    failure.addSuppressed(new Throwable("thrown at end " + end + ", by a step awaited here"));
    if (failure instanceof Error error) {
      throw error;
    }
    throw (Exception) failure;
  }
}
