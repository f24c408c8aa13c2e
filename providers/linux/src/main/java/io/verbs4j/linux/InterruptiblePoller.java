package io.verbs4j.linux;

import io.verbs4j.spi.Selection;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.spi.AbstractInterruptibleChannel;

/** A poller for a program's own thread, whose interrupt ends a wait. */
final class InterruptiblePoller implements Selection {
  /** The JDK closes this channel when it interrupts a waiting thread, which wakes the poller. */
  private final class Alarm extends AbstractInterruptibleChannel {
    void await(long timeoutNanos) throws ErrnoException {
      begin();
      try {
        poller.await(timeoutNanos);
      } finally {
        try {
          end(true);
        } catch (AsynchronousCloseException interrupted) {
          // The thread's interrupt status stays set, and its caller throws.
        }
      }
    }

    @Override
    protected void implCloseChannel() {
      poller.wakeup();
    }
  }

  private final Poller poller;

  private Alarm alarm = new Alarm();

  InterruptiblePoller() throws ErrnoException {
    poller = new Poller();
  }

  Poller.Registration register(int descriptor, Runnable onReadable) throws ErrnoException {
    return poller.register(descriptor, onReadable);
  }

  @Override
  public void await(long timeoutNanos) throws ErrnoException {
    if (!alarm.isOpen()) {
      alarm = new Alarm();
    }
    alarm.await(timeoutNanos);
  }

  @Override
  public void wakeup() {
    poller.wakeup();
  }

  @Override
  public void close() {
    poller.close();
  }
}
