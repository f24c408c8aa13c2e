package io.verbs4j.monitoring;

import io.verbs4j.RdmaException;

/** Tells the program, and whoever monitors it, what happens to one queue. Needs no lock. */
public final class EventReporter {
  private final DeviceMonitor device;
  private final EventLog events;
  private final Object subject;
  private volatile boolean closed;

  /** The subject is the queue as the program knows it. */
  public EventReporter(DeviceMonitor device, Object subject) {
    this.device = device;
    events = device.events;
    this.subject = subject;
  }

  public void raise(int eventCode) {
    events.addUnlessClosed(eventCode, this);
  }

  public void failed(RdmaException cause) {
    Monitoring.failed(device, subject, cause);
  }

  public void countOverrun() {
    device.countOverrun();
  }

  /** Withdraws the queue's unread events, and raises no more. */
  public void close() {
    closed = true;
    events.withdraw(subject);
  }

  Object subject() {
    return subject;
  }

  boolean isClosed() {
    return closed;
  }
}
