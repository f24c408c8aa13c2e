package io.verbs4j.linux;

import io.verbs4j.support.Threads;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Milliseconds of work that make something quicker from then on. The first caller that could use it
 * has a thread do the work, and everybody does without meanwhile.
 */
abstract class Preparation implements Runnable {
  private final String threadName;
  private final AtomicBoolean asked = new AtomicBoolean();
  private volatile boolean ready;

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
      asked.set(false);
    } catch (LinkageError _) {
      // A class whose initialiser once met a full heap stays unusable.
    }
  }

  private boolean start() {
    if (!asked.get() && !asked.getAndSet(true)) {
      try {
        Threads.daemon(threadName, this).start();
      } catch (OutOfMemoryError _) {
        asked.set(false);
      }
    }
    return false;
  }
}
