package io.verbs4j.devices;

import io.verbs4j.spi.Logs;
import io.verbs4j.support.Threads;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Has {@link Logs#prepare} run soon after the process opens its first device. That is tens of
 * milliseconds of work, which a first connection should not wait for. Nor can it be left to the
 * first message, which may be about a full heap: a JDK class that fails to initialise then stays
 * broken for the whole program.
 */
public final class LogStarter {
  private static final Duration DELAY = Duration.ofMillis(500);
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(5);

  private static @Nullable Thread thread;
  private static volatile boolean hurried;

  private LogStarter() {}

  /** Only the first call does anything. */
  public static synchronized void start() {
    if (thread == null && !hurried) {
      try {
        Thread starter = Threads.daemon("verbs4j-log-starter", LogStarter::run);
        starter.start();
        thread = starter;
      } catch (OutOfMemoryError _) {
        // The next device tries again.
      }
    }
  }

  /** Prepares the logs now, and waits for the thread to end. */
  public static void finish() {
    Thread running = hurry();
    Logs.prepare();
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
      Logs.prepare();
    } catch (Throwable _) {
      // The first message tries again.
    }
  }
}
