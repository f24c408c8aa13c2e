package io.verbs4j;

import io.verbs4j.monitoring.EventLog;
import io.verbs4j.waiting.Readiness;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The asynchronous events of a device. Each goes to exactly one caller, and none that names an
 * object is handed out after that object has been closed. Thread-safe; closed with its device.
 */
public final class AsyncEvents implements Waitable {
  final EventLog log = new EventLog();
  // Keeps the device reachable, so that it is not reported as dropped while a thread waits for its
  // events.
  private final Device device;

  AsyncEvents(Device device) {
    this.device = device;
  }

  @Override
  public String toString() {
    return "the events of " + device;
  }

  /** Removes and returns the oldest event, or returns null at once if there is none. */
  public @Nullable AsyncEvent poll() {
    return log.poll();
  }

  /**
   * Waits for an event, and removes and returns the oldest; null if none comes in time.
   *
   * @throws IllegalStateException if the device is, or gets, closed
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public @Nullable AsyncEvent await(Duration timeout) throws InterruptedException {
    return log.await(timeout);
  }

  /** How many events were dropped because 4096 newer ones were unread. */
  public long dropped() {
    return log.dropped();
  }

  void raise(int eventCode, int port) {
    log.raise(eventCode, port);
  }

  Readiness readiness() {
    return log.readiness();
  }

  void close() {
    log.close();
  }
}
