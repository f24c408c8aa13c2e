package io.verbs4j.soak;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Fails a wait that outlasts its deadline. Its clock counts its own wake-ups, so it stands still
 * while the process is paused.
 */
final class Watchdog {
  /** For what has no timeout of its own, and for what must succeed. */
  static final Duration PATIENCE = Duration.ofSeconds(30);

  private static final Duration TICK = Duration.ofMillis(20);
  private static final Duration GRACE = Duration.ofSeconds(5);
  private static final Set<Watch> WATCHES = ConcurrentHashMap.newKeySet();
  private static final AtomicLong TICKS = new AtomicLong();
  private static volatile int slowdown = 1;

  /** A deadline, until it is closed. */
  static final class Watch implements AutoCloseable {
    private final String what;
    private final Duration limit;
    private final Duration start = now();

    private Watch(String what, Duration limit) {
      this.what = what;
      this.limit = limit;
    }

    @Override
    public void close() {
      WATCHES.remove(this);
    }
  }

  private Watchdog() {}

  static void start(int factor) {
    slowdown = factor;
    Thread.ofPlatform().daemon().name("watchdog").start(Watchdog::run);
  }

  static int slowdown() {
    return slowdown;
  }

  static Duration scaled(Duration timeout) {
    return timeout.multipliedBy(slowdown);
  }

  /** How long the process has been running. */
  static Duration now() {
    return TICK.multipliedBy(TICKS.get());
  }

  static Watch expect(String what, Duration timeout) {
    Watch watch = new Watch(what, timeout.plus(scaled(GRACE)));
    WATCHES.add(watch);
    return watch;
  }

  static Watch expect(String what) {
    return expect(what, scaled(PATIENCE));
  }

  static void await(String what, BooleanSupplier condition) throws InterruptedException {
    try (Watch _ = expect(what)) {
      while (!condition.getAsBoolean()) {
        Thread.sleep(1);
      }
    }
  }

  private static void run() {
    while (true) {
      LockSupport.parkNanos(TICK.toNanos());
      TICKS.incrementAndGet();
      for (Watch watch : WATCHES) {
        if (now().minus(watch.start).compareTo(watch.limit) > 0) {
          showThreads();
          throw new AssertionError(
              watch.what + " took more than " + watch.limit.toSeconds() + " s");
        }
      }
    }
  }

  /** What is stuck is often in a worker, whose JVM prints its threads on SIGQUIT. */
  private static void showThreads() {
    for (ThreadInfo thread : ManagementFactory.getThreadMXBean().dumpAllThreads(true, false)) {
      System.out.print(thread);
    }
    try {
      for (ProcessHandle worker : ProcessHandle.current().children().toList()) {
        if (worker.info().command().orElse("").endsWith("/java")) {
          Programs.run("sh", "-c", "kill -QUIT " + worker.pid() + " || true");
          Thread.sleep(500);
        }
      }
    } catch (IOException | InterruptedException e) {
      System.out.println("cannot show a worker's threads: " + e);
    }
  }
}
