package io.verbs4j.agent.sockets;

import io.verbs4j.linux.Poller;
import io.verbs4j.support.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The thread that runs the shared-memory handshakes and frees idle memory. It never waits for a
 * peer.
 */
public final class AgentThread {
  private static @Nullable AgentThread running;

  private final Poller poller;
  private final TreeSet<Timer> timers = new TreeSet<>();
  private long serial;

  /** A scheduled task. */
  public final class Timer implements Comparable<Timer> {
    private final long due;
    private final long order = serial++;
    private final Runnable task;

    private Timer(long due, Runnable task) {
      this.due = due;
      this.task = task;
    }

    public void cancel() {
      synchronized (timers) {
        timers.remove(this);
      }
    }

    @Override
    public int compareTo(Timer other) {
      return Long.signum(due != other.due ? due - other.due : order - other.order);
    }
  }

  private AgentThread() throws IOException {
    poller = new Poller();
  }

  /** The one instance, which is started at the first call. */
  public static synchronized AgentThread get() throws IOException {
    if (running == null) {
      AgentThread made = new AgentThread();
      try {
        Threads.daemon(
                "verbs4j-agent",
                () -> Threads.repeat(Reason.LOG, "a task of the agent's failed", made::step))
            .start();
      } catch (Throwable e) {
        made.poller.close();
        throw e;
      }
      running = made;
    }
    return running;
  }

  public Poller.Registration watch(int fd, Runnable onReadable) throws IOException {
    return poller.register(fd, onReadable);
  }

  public void execute(Runnable task) {
    schedule(0, task);
  }

  public Timer schedule(long nanos, Runnable task) {
    synchronized (timers) {
      Timer timer = new Timer(System.nanoTime() + nanos, task);
      timers.add(timer);
      if (timer.equals(timers.first())) {
        poller.wakeup();
      }
      return timer;
    }
  }

  private boolean step() {
    Timer due;
    long wait;
    synchronized (timers) {
      wait = timers.isEmpty() ? -1 : Math.max(0, timers.first().due - System.nanoTime());
      due = wait == 0 ? timers.first() : null;
      if (due != null) { // Unlike pollFirst, this needs no heap.
        due.cancel();
      }
    }
    if (due != null) {
      due.task.run();
    }
    try {
      poller.await(wait);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return true;
  }
}
