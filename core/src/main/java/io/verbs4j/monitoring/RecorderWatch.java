package io.verbs4j.monitoring;

import java.util.concurrent.atomic.AtomicBoolean;
import jdk.jfr.FlightRecorder;
import jdk.jfr.FlightRecorderListener;

/**
 * Registers {@link FlightEvents} once a recorder starts. Until then no event class is loaded, since
 * the JVM rewrites each one that it loads.
 */
final class RecorderWatch implements FlightRecorderListener {
  private static final RecorderWatch LISTENER = new RecorderWatch();
  private static final AtomicBoolean HOOKED = new AtomicBoolean();

  private static boolean listening;

  private RecorderWatch() {}

  /** Stays hooked only while a device is open, since a hook would keep this class loader alive. */
  static synchronized void follow() {
    boolean wanted = Monitoring.isAnyOpen();
    if (wanted && !listening) {
      FlightRecorder.addListener(LISTENER);
    } else if (!wanted && listening) {
      FlightRecorder.removeListener(LISTENER);
      if (HOOKED.compareAndSet(true, false)) {
        FlightEvents.unhook();
      }
    }
    listening = wanted;
  }

  static boolean isHooked() {
    return HOOKED.get();
  }

  @Override
  public void recorderInitialized(FlightRecorder recorder) {
    if (HOOKED.compareAndSet(false, true)) {
      FlightEvents.hook();
    }
  }
}
