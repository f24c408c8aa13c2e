package io.verbs4j.ibverbs;

import io.verbs4j.support.Threads;
import java.time.Duration;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Frees a device handle's C objects in order. The kernel cannot cancel an iWARP connection attempt,
 * and until it gives up, destroying the id or its queue pair blocks. Such work goes to a thread,
 * and whatever is freed meanwhile is queued behind it there, since it may be the queue pair's
 * parent.
 */
final class Disposal {
  private static final Duration GRACE = Duration.ofMillis(100);

  private final String threadName;
  private final ArrayDeque<Runnable> waiting = new ArrayDeque<>(0);
  private @Nullable Thread worker;

  Disposal(String threadName) {
    this.threadName = threadName;
  }

  /** Runs a task now, unless earlier ones are still waiting. */
  void run(Runnable task) {
    synchronized (this) {
      if (worker != null || !waiting.isEmpty()) {
        runInBackground(task);
        return;
      }
    }
    task.run();
  }

  /** Runs a task that may block. */
  synchronized void runInBackground(Runnable task) {
    waiting.add(task);
    if (worker == null) {
      Thread fresh = EventThread.repeating(threadName, this::runNext);
      fresh.start();
      worker = fresh;
    }
  }

  /** Gives the thread a moment to finish, which is enough unless a peer is silent. */
  void linger() {
    Thread running;
    synchronized (this) {
      running = worker;
    }
    if (running != null) {
      Threads.join(running, GRACE);
    }
  }

  private boolean runNext() {
    HeapHeadroom.checkRoom();
    Runnable task = next();
    if (task != null) {
      task.run();
    }
    return task != null;
  }

  private synchronized @Nullable Runnable next() {
    if (waiting.isEmpty()) {
      worker = null;
    }
    return waiting.poll();
  }
}
