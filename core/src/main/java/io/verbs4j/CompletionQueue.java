package io.verbs4j;

import io.verbs4j.RdmaException.Reason;
import io.verbs4j.queues.Completions;
import io.verbs4j.queues.Polling;
import io.verbs4j.values.Checks;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Where the requests of any number of queue pairs report their end, oldest first.
 *
 * <p>Thread-safe; threads that poll at once get different entries. Completion queues that share no
 * queue pair share no lock. It cannot be closed while a queue pair uses it.
 *
 * <p>Make it as deep as the queues that feed it together. When an entry does not fit, the queue
 * overruns: it raises an event, its queue pairs fail, and polling throws once the entries that did
 * fit have been taken. Flushed requests always fit.
 */
public final class CompletionQueue extends Resource implements Waitable {
  final Completions completions;
  final AtomicBoolean announced = new AtomicBoolean();

  private final @Nullable CompletionChannel channel;
  private final Polling polling;
  private volatile @Nullable Object attachment;

  CompletionQueue(Device device, CompletionQueueBuilder options) throws RdmaException {
    super(device, Kind.COMPLETION_QUEUE);
    channel = options.channel;
    attachment = options.attachment;
    if (channel != null) {
      channel.checkUsableOn(device);
    }
    CompletionChannel told = channel;
    Completions.Shape shape = options.shape(told == null ? null : () -> told.announce(this));
    completions = new Completions(this, shape, device.driver, device.monitor);
    polling = completions.polling;
    if (channel != null) {
      use(channel);
    }
  }

  /** How many entries it holds. */
  public int capacity() {
    return completions.capacity();
  }

  /** The optional fields of its completions. */
  public Set<CompletionField> fields() {
    return completions.fields();
  }

  /** The object that was {@linkplain #attach attached} to this queue, or null. */
  public @Nullable Object attachment() {
    return attachment;
  }

  /**
   * Attaches any object to this queue, for finding your own state when a channel names the queue.
   */
  public void attach(@Nullable Object value) {
    attachment = value;
  }

  /**
   * Drives the device and passes up to {@code limit} completions to the handler. It never blocks. A
   * request's buffers are the caller's again once its completion is passed. If the handler throws,
   * that completion is not passed again and the next poll gets the rest.
   *
   * @return how many were passed
   * @throws IllegalArgumentException if the limit is below 1
   * @throws IllegalStateException if the queue is closed or has overrun, or if called from a
   *     handler of this queue
   */
  public int poll(CompletionHandler handler, int limit) {
    return polling.poll(handler, limit);
  }

  /**
   * Polls until there is at least one completion: busily for up to 50 microseconds while that pays,
   * and then sleeping. It needs no channel and no arming.
   *
   * @return how many were passed; 0 if the time ran out
   * @throws IllegalStateException as {@link #poll} does, also when the queue is closed meanwhile
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public int await(CompletionHandler handler, int limit, Duration timeout)
      throws InterruptedException {
    return completions.await(handler, limit, timeout);
  }

  /**
   * Takes the next completion, for a caller that only needs to know that it succeeded. Sends and
   * receives share a queue unless the queue pair was given two, and this takes either.
   *
   * @throws RdmaException if it failed, naming the request and its status, with the queue pair's
   *     {@linkplain QueuePair#failure failure} as reason and cause; or with {@link
   *     Reason#TIMED_OUT} and no cause if none came in time, which cancels no request
   * @throws IllegalStateException as {@link #await} does
   * @throws InterruptedException if the thread is interrupted while it waits
   */
  public void awaitSuccess(Duration timeout) throws RdmaException, InterruptedException {
    try {
      if (await(CompletionQueue::requireSuccess, 1, timeout) == 0) {
        throw new RdmaException(Reason.TIMED_OUT, "no request completed within " + timeout);
      }
    } catch (UncheckedIOException e) {
      if (e.getCause() instanceof RdmaException failure) {
        throw failure;
      }
      throw e;
    }
  }

  private static void requireSuccess(Completion done) {
    if (!done.isSuccess()) {
      RdmaException cause = done.queuePair().failure();
      Reason reason = cause == null ? Reason.REQUEST_FAILED : cause.reason();
      String problem = done.opcode() + " " + done.id() + " ended with " + done.status();
      throw new UncheckedIOException(new RdmaException(reason, problem, null, cause));
    }
  }

  /**
   * Asks for one event on its channel when the next entry is added. Entries that are already there
   * raise none, so poll until the queue is empty after arming.
   *
   * @throws IllegalStateException if the queue has no channel, is closed or has overrun
   */
  public void arm() {
    completions.arm(false);
  }

  /**
   * As {@link #arm}, but only a solicited receive or a failure raises the event. It does not narrow
   * an {@link #arm} that is still pending.
   */
  public void armSolicited() {
    completions.arm(true);
  }

  /**
   * Changes the queue's capacity, and keeps its entries and their order.
   *
   * @throws IllegalArgumentException if the entries would not fit, or the capacity is beyond the
   *     device's limit
   * @throws RdmaException if the device lacks {@link Feature#COMPLETION_QUEUE_RESIZE}, or the
   *     memory
   */
  public void resize(int capacity) throws RdmaException {
    Checks.supported(device.info(), Feature.COMPLETION_QUEUE_RESIZE);
    Checks.withinLimit("the capacity", capacity, 1, device.info(), Limit.COMPLETION_QUEUE_DEPTH);
    synchronized (device.control) {
      checkOpen();
      try {
        completions.resize(capacity);
      } catch (OutOfMemoryError e) {
        throw Device.outOfMemory(e);
      }
    }
  }

  @Override
  void release() {
    markClosed();
    completions.close();

    if (channel != null) {
      channel.withdraw(this);
    }
  }
}
