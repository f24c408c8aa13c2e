package io.verbs4j.c.bridge;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.verbs4j.Rdma;
import io.verbs4j.WaitSet;
import io.verbs4j.Waitable;
import io.verbs4j.support.Logs;
import io.verbs4j.support.Threads;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import org.jspecify.annotations.Nullable;

/** The thread that moves the devices' events into C's channels. Needs the lock. */
public final class EventThread {
  private static final System.Logger LOG = Logs.named("io.verbs4j.c");
  private static final WaitSet SOURCES = Rdma.newWaitSet(Duration.ZERO);

  private static boolean started;
  private static volatile boolean stopped;
  private static @Nullable ScheduledExecutorService timer;

  private EventThread() {}

  /** Runs a task, with the lock held, whenever the source has something to take. */
  public static void watch(Waitable source, Runnable take) {
    if (!started) {
      Threads.daemon(
              "verbs4j-c-events",
              () -> Threads.repeat(LOG, "cannot pass an event on", EventThread::step))
          .start();
      started = true;
    }
    SOURCES.add(source, take);
  }

  /** Runs a task later, with the lock held. */
  @SuppressWarnings("FutureReturnValueIgnored") // The task reports its own failure.
  public static void after(Duration delay, Runnable task) {
    if (timer == null) {
      timer =
          new ScheduledThreadPoolExecutor(1, worker -> Threads.daemon("verbs4j-c-timer", worker));
    }
    timer.schedule(() -> run(task), delay.toNanos(), NANOSECONDS);
  }

  /**
   * Stops passing events on: the process is ending, and its other threads must not see the events
   * that closing causes.
   */
  public static void stop() {
    stopped = true;
  }

  /** Whether the process is ending. Needs no lock. */
  public static boolean isStopped() {
    return stopped;
  }

  private static boolean step() {
    try {
      SOURCES.await((_, take) -> run((Runnable) Objects.requireNonNull(take)), Rdma.FOREVER);
    } catch (InterruptedException _) {
      // Nothing interrupts it but a debugger.
    }
    return !stopped;
  }

  private static void run(Runnable task) {
    synchronized (CObject.LOCK) {
      try {
        if (!stopped) {
          task.run();
        }
      } catch (RuntimeException e) {
        Threads.report(LOG, "cannot pass an event on", e);
      }
    }
  }
}
