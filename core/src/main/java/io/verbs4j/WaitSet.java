package io.verbs4j;

import io.verbs4j.waiting.Readiness;
import io.verbs4j.waiting.ReadySet;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Waits for the completion queues, channels, listeners, connections and events of any devices, as a
 * selector does for sockets.
 *
 * <p>It is level-triggered: a member is reported for as long as it has something to take, and the
 * handler takes it with the member's own {@code poll}. A connection is ready once it has ended.
 * Closing a member removes it. Members that stay idle cost a wait nothing.
 *
 * <p>One thread at a time may poll or wait. Any thread may add, remove, wake and close.
 */
public final class WaitSet implements AutoCloseable {
  /** Told of each ready member. It runs under no lock, and may change or close the set. */
  @FunctionalInterface
  public interface Handler {
    /** Handles a member, with the attachment that it was added with. */
    void onReady(Waitable member, @Nullable Object attachment);
  }

  private final ReadySet members;

  WaitSet(Duration spin) {
    members = new ReadySet(spin);
  }

  /** As {@link #add(Waitable, Object)}, with no attachment. */
  public void add(Waitable member) {
    add(member, null);
  }

  /**
   * Adds a member, with any object for the handler. The member stays the caller's to close.
   *
   * @throws IllegalArgumentException if it is in this set already
   */
  public void add(Waitable member, @Nullable Object attachment) {
    members.add(member, readinessOf(member), attachment);
  }

  /** Removes a member, if it is there. */
  public void remove(Waitable member) {
    members.remove(member);
  }

  /**
   * Passes each member that is ready now to the handler, and returns how many there were. It never
   * blocks.
   *
   * @throws IllegalStateException if the set is closed
   */
  public int poll(Handler handler) {
    return members.poll(handler);
  }

  /**
   * Waits until a member is ready and reports each that is. It {@linkplain
   * Rdma#newWaitSet(Duration) polls for a moment} before it sleeps.
   *
   * @return how many were reported; 0 after a timeout or a {@link #wakeup}
   * @throws IllegalStateException if the set is, or gets, closed
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public int await(Handler handler, Duration timeout) throws InterruptedException {
    return members.await(handler, timeout);
  }

  /** Makes the wait under way, or else the next one, return at once. */
  public void wakeup() {
    members.wakeup();
  }

  /** Closes the set, but not its members. A thread that waits gets an exception. */
  @Override
  public void close() {
    members.close();
  }

  private static Readiness readinessOf(Waitable waitable) {
    return switch (waitable) {
      case CompletionQueue queue -> queue.completions;
      case CompletionChannel channel -> channel.announced;
      case AsyncEvents events -> events.readiness();
      case EventChannel channel -> channel.readiness();
      case Listener listener -> listener.readiness();
      case Connection connection -> connection.readiness();
      default -> throw new IllegalArgumentException(waitable + " is not from this library");
    };
  }
}
