package io.verbs4j;

import io.verbs4j.waiting.Mailbox;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Tells which of its {@linkplain CompletionQueue#arm armed} completion queues have had an entry
 * added. Nothing is acknowledged. Several unread events of one queue merge into one.
 *
 * <p>Thread-safe. It cannot be closed while a queue uses it.
 */
public final class CompletionChannel extends Resource implements Waitable {
  final Mailbox<CompletionQueue> announced;

  CompletionChannel(Device device) {
    super(device, Kind.COMPLETION_CHANNEL);
    announced = new Mailbox<>(toString());
  }

  /** How many completion queues use it. */
  public int queueCount() {
    synchronized (device.control) {
      return users().size();
    }
  }

  /**
   * Removes the oldest event and returns its completion queue, or returns null at once if there is
   * none.
   */
  public @Nullable CompletionQueue poll() {
    return taken(announced.poll());
  }

  /**
   * Waits for an event, removes it and returns its completion queue; null if none comes in time.
   * Arm that queue again, and then poll it until it is empty; it may be empty already.
   *
   * @throws IllegalStateException if the channel is, or gets, closed
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public @Nullable CompletionQueue await(Duration timeout) throws InterruptedException {
    return taken(announced.await(timeout));
  }

  /** Drops the unread event of a queue that is closing. */
  void withdraw(CompletionQueue closing) {
    announced.extract(closing::equals);
  }

  void announce(CompletionQueue queue) {
    if (!queue.announced.getAndSet(true)) {
      announced.add(queue);
    }
  }

  private static @Nullable CompletionQueue taken(@Nullable CompletionQueue queue) {
    if (queue != null) {
      queue.announced.set(false);
    }
    return queue;
  }

  @Override
  void release() {
    announced.close();
  }
}
