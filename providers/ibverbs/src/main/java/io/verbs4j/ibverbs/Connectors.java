package io.verbs4j.ibverbs;

import io.verbs4j.support.Threads;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Makes a handle's iWARP connection attempts. siw makes its TCP connection within the call, which
 * no timeout or interrupt ends, so a few threads share the attempts. They end when none is left.
 */
final class Connectors {
  static final int MOST_THREADS = 16;

  /** A connect call that is queued or running. */
  final class Attempt {
    private final Runnable call;
    private boolean running;
    private final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();

    private Attempt(Runnable call) {
      this.call = call;
    }

    /**
     * Cancels the call. If it has begun, its thread is replaced in the pool, and ends when the call
     * returns.
     */
    void cancel() {
      synchronized (Connectors.this) {
        if (waiting.remove(this)) {
          ended.complete(null);
        } else if (running) {
          running = false;
          threads--;
          if (!waiting.isEmpty()) {
            addThread();
          }
        }
      }
    }

    /** The kernel gives up on a TCP connection after two minutes. */
    void awaitEnd() {
      ended.join();
    }
  }

  private final String threadName;
  private final SequencedSet<Attempt> waiting = new LinkedHashSet<>();
  private int threads;

  Connectors(String threadName) {
    this.threadName = threadName;
  }

  synchronized Attempt start(Runnable call) {
    if (threads < MOST_THREADS) {
      addThread();
    }
    Attempt attempt = new Attempt(call);
    waiting.add(attempt);
    return attempt;
  }

  private void addThread() {
    EventThread.repeating(threadName, this::makeNext).start();
    threads++;
  }

  private boolean makeNext() {
    HeapHeadroom.checkRoom();
    Attempt attempt;
    synchronized (this) {
      if (waiting.isEmpty()) {
        threads--;
        return false;
      }
      attempt = waiting.removeFirst();
      attempt.running = true;
    }
    try {
      attempt.call.run();
    } catch (Throwable e) {
      Threads.report(Errors.LOG, "cannot make a connection attempt", e);
    }
    boolean stillCounted;
    synchronized (this) {
      stillCounted = attempt.running;
      attempt.running = false;
    }
    attempt.ended.complete(null);
    return stillCounted;
  }
}
