package io.verbs4j.monitoring;

import io.verbs4j.support.Logs;
import java.lang.ref.Cleaner;

/**
 * Reports a device that is collected without having been closed, and ends its thread. Everything
 * that is made from a device refers to it, so that happens only once nothing of it is in use.
 */
final class DroppedDevice implements Runnable {
  // The cleaner's thread is the JDK's, and keeps no class loader alive once no device is watched.
  private static final Cleaner CLEANER = Cleaner.create();

  private final String label;
  private final HandleCounts counts;
  private final boolean showsInJmx;
  private final Runnable closer;
  // A throwable would keep its frames' classes alive, and through them perhaps the device.
  private final StackTraceElement[] openedAt = new Throwable().getStackTrace();
  private final Cleaner.Cleanable watch;
  private volatile boolean closed;

  /** Starts to watch a device for being collected. */
  DroppedDevice(DeviceMonitor device, Runnable closer) {
    label = device.label;
    counts = device.counts;
    showsInJmx = device.showsInJmx;
    this.closer = closer;
    watch = CLEANER.register(device.device, this);
  }

  /** Stops watching, since the device has been closed. */
  void cancel() {
    closed = true;
    watch.clean();
  }

  @Override
  public void run() {
    if (closed) {
      return;
    }
    try {
      Throwable where = new Throwable("it was opened here");
      where.setStackTrace(openedAt);
      Logs.named("io.verbs4j")
          .log(
              System.Logger.Level.WARNING,
              "device " + label + " was dropped without close(), so its regions are never freed",
              where);
    } finally {
      closer.run();
      Monitoring.gone(label, showsInJmx);
      Totals.include(counts, counts.byName());
    }
  }
}
