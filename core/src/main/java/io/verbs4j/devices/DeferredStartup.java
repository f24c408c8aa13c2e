package io.verbs4j.devices;

import io.verbs4j.support.Logs;
import io.verbs4j.support.Threads;
import java.lang.invoke.MethodHandles;
import java.lang.runtime.ObjectMethods;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Starts logging, and the costly parts of the JDK that failures and closing use, soon after the
 * process opens its first device. That is tens of milliseconds of work, which a first connection
 * should not wait for. Nor can it be left to the first use, which may meet a full heap: a JDK class
 * that fails to initialise then stays broken for the whole program.
 */
public final class DeferredStartup {
  private static final Duration DELAY = Duration.ofMillis(500);
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(5);

  private static @Nullable Thread thread;
  private static volatile boolean hurried;
  private static volatile boolean initialised;

  private DeferredStartup() {}

  /** Schedules the work on a thread of its own. Only the first call does anything. */
  public static synchronized void start() {
    if (thread == null && !hurried) {
      try {
        Thread starter = Threads.daemon("verbs4j-late-start", DeferredStartup::run);
        starter.start();
        thread = starter;
      } catch (OutOfMemoryError _) {
        // Opening the next device tries again.
      }
    }
  }

  /** Does the work now, and waits for the thread to end. */
  public static void finish() {
    Thread running = hurry();
    prepare();
    if (running != null) {
      LockSupport.unpark(running);
      Threads.join(running, LONGEST_WAIT);
    }
  }

  private static synchronized @Nullable Thread hurry() {
    hurried = true;
    return thread;
  }

  private static void run() {
    try {
      long due = System.nanoTime() + DELAY.toNanos();
      while (!hurried && due - System.nanoTime() > 0 && !Thread.interrupted()) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      prepare();
    } catch (Throwable _) {
      // The first log message tries again.
    }
  }

  private static void prepare() {
    Logs.prepare();
    try {
      if (!initialised) {
        // Scaling a Duration uses BigDecimal, messages a Formatter, and a record ObjectMethods.
        var _ = "%s %d".formatted(DELAY.dividedBy(3), Pattern.compile("\\w+").flags());
        var _ = MethodHandles.lookup().ensureInitialized(ObjectMethods.class);
        initialised = true;
      }
    } catch (IllegalAccessException | Error _) {
      // The code that needs these classes loads them itself.
    }
  }
}
