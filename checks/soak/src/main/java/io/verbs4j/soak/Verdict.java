package io.verbs4j.soak;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Ends the process at the first broken promise, on whichever thread it shows. */
final class Verdict {
  static final String FAILED = "FAILED";

  // The log manager holds loggers weakly.
  private static final Logger LIBRARY = Logger.getLogger("io.verbs4j");
  private static volatile String activity = "start-up";
  private static volatile int lastRound;
  private static long lastReport;

  private Verdict() {}

  /** Makes a failure of an exception that nobody catches, or that the library logs as an error. */
  static void install() {
    Thread.setDefaultUncaughtExceptionHandler((_, failure) -> fail(failure));
    LIBRARY.addHandler(
        new Handler() {
          @Override
          public void publish(LogRecord entry) {
            if (entry.getLevel().intValue() >= Level.SEVERE.intValue()) {
              fail(
                  new AssertionError(
                      "the library logged: " + entry.getMessage(), entry.getThrown()));
            }
          }

          @Override
          public void flush() {}

          @Override
          public void close() {}
        });
  }

  static void during(String what) {
    activity = what;
    lastReport = System.nanoTime();
  }

  /** Shows once a minute how far a scenario has come. For the main thread. */
  static void reached(int round) {
    lastRound = round;
    if (System.nanoTime() - lastReport > TimeUnit.MINUTES.toNanos(1)) {
      lastReport = System.nanoTime();
      System.err.println("round " + round + " of " + activity);
    }
  }

  static void require(boolean holds, String broken, Object... details) {
    if (!holds) {
      throw new AssertionError(
          broken + (details.length == 0 ? "" : ": " + Arrays.toString(details)));
    }
  }

  static synchronized void fail(Throwable failure) {
    failure.printStackTrace(System.out);
    System.out.println(
        FAILED + ": " + activity + (lastRound == 0 ? "" : ", in round " + lastRound));
    ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly);
    Runtime.getRuntime().halt(1);
  }
}
