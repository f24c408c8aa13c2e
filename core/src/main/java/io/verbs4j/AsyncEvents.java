package io.verbs4j;

import io.verbs4j.monitoring.EventLog;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The asynchronous events of a device. Each goes to exactly one caller, and none that names an
 * object is handed out after that object has been closed. Thread-safe; closed with its device.
 */
public final class AsyncEvents implements Waitable {
  final EventLog log = new EventLog();
  // Whoever waits for events is using the device, which must then not be taken for dropped.
  private final Device device;

  AsyncEvents(Device device) {
    this.device = device;
  }

  @Override
  public String toString() {
    return "the events of " + device;
  }

  /** The oldest event, or null if there is none. */
  public @Nullable AsyncEvent poll() {
    return log.mailbox.poll();
  }

  /**
   * The oldest event, or null if none comes in time.
   *
   * @throws IllegalStateException if the device is, or gets, closed
   */
  public @Nullable AsyncEvent await(Duration timeout) throws InterruptedException {
    return log.mailbox.await(timeout);
  }

  /** How many events were dropped because 4096 newer ones were unread. */
  public long dropped() {
    return log.dropped();
  }
}
