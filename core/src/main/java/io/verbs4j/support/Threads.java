package io.verbs4j.support;

import java.lang.System.Logger;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Makes the library's own threads, and keeps them alive. */
public final class Threads {
  private static final long PAUSE_NANOS = 10_000_000;

  private static final class Own extends Thread {
    Own(String name, Runnable task) {
      super(null, task, name, 0, /* inheritInheritableThreadLocals= */ false);
    }
  }

  private Threads() {}

  /**
   * An unstarted platform daemon. A virtual thread would depend on the application leaving a
   * carrier free. It keeps nothing of the thread that happens to make it.
   */
  public static Thread daemon(String name, Runnable task) {
    Thread thread = new Own(name, task);
    thread.setDaemon(true);
    thread.setContextClassLoader(Threads.class.getClassLoader());
    return thread;
  }

  /** Whether {@link #daemon} made it. */
  public static boolean isOwn(Thread thread) {
    return thread instanceof Own;
  }

  /**
   * Repeats a step until it returns false, whatever it throws. After a failure it pauses briefly,
   * so that a lasting cause such as a full heap does not make it spin, and it logs only the first
   * failure of a run. The step must leave its state fit to go on from.
   */
  public static void repeat(Logger log, String failure, BooleanSupplier step) {
    boolean failing = false;
    while (true) {
      try {
        if (!step.getAsBoolean()) {
          return;
        }
        failing = false;
      } catch (Throwable e) {
        if (!failing) {
          report(log, failure, e);
        }
        failing = true;
        pause();
      }
    }
  }

  /** Logs an error, or drops it where even that fails, as it does on a full heap. */
  public static void report(Logger log, String failure, Throwable cause) {
    try {
      log.log(Logger.Level.ERROR, failure, cause);
    } catch (Throwable _) {
      // There is nowhere left to report it.
    }
  }

  /**
   * Waits for a thread to end, and tells whether it has. An interrupt is left for the caller's own
   * next wait.
   */
  public static boolean join(Thread thread, Duration longest) {
    long deadline = System.nanoTime() + longest.toNanos();
    boolean interrupted = false;
    try {
      while (thread.isAlive()) {
        try {
          return thread.join(Duration.ofNanos(deadline - System.nanoTime()));
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
      return true;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private static void pause() {
    try {
      LockSupport.parkNanos(PAUSE_NANOS);
    } catch (Throwable _) {
      // Even the first call of a method can need memory, to load its class.
    }
  }
}
