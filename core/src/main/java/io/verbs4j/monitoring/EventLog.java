package io.verbs4j.monitoring;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.waiting.Mailbox;
import io.verbs4j.waiting.Readiness;
import java.time.Duration;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The asynchronous events of a device that nobody has read yet. Thread-safe. */
public final class EventLog {
  // Many programs never read these events, so the oldest are dropped beyond this many.
  private static final int KEPT = 4096;

  private record Event(int code, @Nullable Object subject, int port) implements AsyncEvent {
    @Override
    public Type type() {
      return Stream.of(Type.values()).filter(t -> t.code() == code).findAny().orElse(Type.OTHER);
    }

    @Override
    public @Nullable QueuePair queuePair() {
      return subject instanceof QueuePair queuePair ? queuePair : null;
    }

    @Override
    public @Nullable CompletionQueue completionQueue() {
      return subject instanceof CompletionQueue queue ? queue : null;
    }

    @Override
    public @Nullable SharedReceiveQueue sharedReceiveQueue() {
      return subject instanceof SharedReceiveQueue queue ? queue : null;
    }

    @Override
    public String toString() {
      return type() + (subject != null ? " on " + subject : port != 0 ? " on port " + port : "");
    }
  }

  private final Mailbox<AsyncEvent> mailbox = new Mailbox<>("the device");

  private long dropped;

  /** Raises an event of the device, or of one of its ports. */
  public void raise(int code, int port) {
    add(code, null, port);
  }

  /** How many events have been dropped for newer ones. */
  public long dropped() {
    synchronized (mailbox) {
      return dropped;
    }
  }

  /** Removes and returns the oldest event, or returns null. */
  public @Nullable AsyncEvent poll() {
    return mailbox.poll();
  }

  /** As {@link #poll}, but waits for an event. */
  public @Nullable AsyncEvent await(Duration timeout) throws InterruptedException {
    return mailbox.await(timeout);
  }

  /** Ready while an event is unread. */
  public Readiness readiness() {
    return mailbox;
  }

  /** Ends every wait, since the device has closed. */
  public void close() {
    mailbox.close();
  }

  /** Checks and adds in one step, so that no event follows the withdrawal of a closed subject's. */
  void addUnlessClosed(int code, EventReporter reporter) {
    synchronized (mailbox) {
      if (!reporter.isClosed()) {
        add(code, reporter.subject(), 0);
      }
    }
  }

  private void add(int code, @Nullable Object subject, int port) {
    synchronized (mailbox) {
      if (mailbox.size() == KEPT && mailbox.poll() != null) {
        dropped++;
      }
      mailbox.add(new Event(code, subject, port));
    }
  }

  void withdraw(Object subject) {
    mailbox.extract(event -> subject.equals(((Event) event).subject));
  }
}
