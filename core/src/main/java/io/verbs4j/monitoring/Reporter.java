package io.verbs4j.monitoring;

import io.verbs4j.RdmaException;

/** Tells the program, and whoever monitors it, what happens to one queue. Needs no lock. */
public final class Reporter {
  private final DeviceMonitor device;
  private final Object subject;
  private volatile boolean closed;

  /** The subject is the queue as the program knows it. */
  public Reporter(DeviceMonitor device, Object subject) {
    this.device = device;
    this.subject = subject;
  }

  public void raise(int eventCode) {
    synchronized (device.events.mailbox) {
      if (!closed) {
        device.events.add(eventCode, subject, 0);
      }
    }
  }

  public void failed(RdmaException cause) {
    Monitoring.failed(device, subject, cause);
  }

  public void countOverrun() {
    device.counts.overruns.incrementAndGet();
  }

  /** Withdraws its unread events, and raises no more. */
  public void close() {
    closed = true;
    device.events.withdraw(subject);
  }
}
