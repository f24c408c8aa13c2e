package io.verbs4j.linux;

import io.verbs4j.support.Threads;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A few milliseconds of set-up that enable a faster path. The first caller that could use that path
 * starts a thread to do the set-up, and all callers use the slower path meanwhile.
 */
abstract class Preparation implements Runnable {
  // Retry seldom: a failed try costs a full collection, or a system call and a warning from the
  // JVM.
  private static final long NANOS_BETWEEN_TRIES = 60_000_000_000L;

  private final String threadName;
  private final AtomicBoolean asked = new AtomicBoolean();
  private volatile boolean ready;
  private volatile boolean failed;
  private volatile long retryAt;

  Preparation(String threadName) {
    this.threadName = threadName;
  }

  /** Does the work, and tells whether this system allows it. */
  abstract boolean prepare();

  final boolean isReady() {
    return ready || start();
  }

  @Override
  public final void run() {
    try {
      ready = prepare();
    } catch (OutOfMemoryError _) {
      askAgainLater();
    } catch (LinkageError _) {
      // A class whose initialiser once met a full heap stays unusable.
    }
  }

  /** Starts the thread. It throws {@link OutOfMemoryError} if the process may have no more. */
  void startThread() {
    Threads.daemon(threadName, this).start();
  }

  private boolean start() {
    if (!asked.get() && (!failed || System.nanoTime() - retryAt >= 0) && !asked.getAndSet(true)) {
      try {
        startThread();
      } catch (OutOfMemoryError _) {
        askAgainLater();
      }
    }
    return false;
  }

  private void askAgainLater() {
    retryAt = System.nanoTime() + NANOS_BETWEEN_TRIES;
    failed = true;
    asked.set(false);
  }
}
