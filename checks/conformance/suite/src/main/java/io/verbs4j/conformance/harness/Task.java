package io.verbs4j.conformance.harness;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** Work on another thread of the same end, within one step. */
public final class Task<T> {
  private final Side side;
  private final FutureTask<T> result;
  private final Thread thread;

  private Task(Side side, Thread.Builder threads, Callable<T> work) {
    this.side = side;
    result = new FutureTask<>(work);
    thread = threads.start(result);
  }

  public static <T> Task<T> start(Side side, Callable<T> work) {
    return new Task<>(side, Thread.ofPlatform().daemon(), work);
  }

  public static <T> Task<T> startVirtual(Side side, Callable<T> work) {
    return new Task<>(side, Thread.ofVirtual(), work);
  }

  /** Returns once the thread sleeps, and fails if it ends first. */
  public Task<T> asleep() throws Exception {
    side.until(
        "the thread to sleep",
        () -> result.isDone() || thread.getState() == Thread.State.TIMED_WAITING);
    if (result.isDone()) {
      throw new AssertionError("the thread did not wait, and gave " + get());
    }
    return this;
  }

  public boolean isDone() {
    return result.isDone();
  }

  public void interrupt() {
    thread.interrupt();
  }

  /** Waits for the work, and returns or throws what it did. */
  public T get() throws Exception {
    try {
      return result.get(side.patience().toNanos(), TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw (Exception) e.getCause();
    }
  }
}
