package io.verbs4j;

import io.verbs4j.queues.SharedReceives;
import io.verbs4j.spi.WorkQueue;
import io.verbs4j.values.Checks;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;

/**
 * Receives that any of several queue pairs may take. Each completes on the receive completion queue
 * of the queue pair that took it, and its buffers are checked against this queue's domain. A queue
 * pair that fails or closes flushes only a receive that it had taken.
 *
 * <p>Thread-safe. It cannot be closed while a queue pair uses it.
 */
public final class SharedReceiveQueue extends Resource {

  final SharedReceives receives;

  private final ProtectionDomain domain;

  SharedReceiveQueue(ProtectionDomain domain, int depth, int entries) throws RdmaException {
    super(domain.device, Kind.SHARED_RECEIVE_QUEUE);
    this.domain = domain;
    Checks.supported(device.info(), Feature.SHARED_RECEIVE_QUEUE);
    Checks.withinLimit("the depth", depth, 1, device.info(), Limit.SHARED_QUEUE_DEPTH);
    Checks.withinLimit(
        "scatter entries", entries, 1, device.info(), Limit.SHARED_QUEUE_SCATTER_ENTRIES);
    receives =
        new SharedReceives(
            this, WorkQueue.forReceives(depth, entries), domain.driver, device.monitor);
  }

  /** Its protection domain. */
  public ProtectionDomain domain() {
    return domain;
  }

  /**
   * Posts a buffer for the next message that arrives on any of its queue pairs. It completes as
   * {@link CompletionOpcode#RECEIVE} with this id and the message's length, or as {@link
   * CompletionOpcode#RECEIVE_WRITE_IMMEDIATE} for a write with an immediate. Until then the range
   * belongs to the device: do not read or write it. A longer message fails the receive.
   *
   * @throws IllegalArgumentException if the region lacks {@link Access#LOCAL_WRITE}, or is of
   *     another domain
   * @throws IllegalStateException if the queue is full or closed, or the region is closed
   * @throws IndexOutOfBoundsException if the range lies outside the region
   */
  public void postReceive(long id, MemoryRegion region, long offset, int length) {
    receives.checkPosted(receives.post(id, region.registration, offset, length));
  }

  /** As {@link #postReceive}, but posts nothing and returns false if the queue is full. */
  public boolean tryPostReceive(long id, MemoryRegion region, long offset, int length) {
    return receives.post(id, region.registration, offset, length);
  }

  /**
   * Creates a reusable batch of at most this many receives.
   *
   * @throws IllegalArgumentException if the capacity is below 1, or above {@link #depth}
   * @throws IllegalStateException if the queue is closed
   */
  public ReceiveBatch newReceiveBatch(int capacity) {
    checkOpen();
    return new ReceiveBatch(receives, domain, capacity);
  }

  /** How many receives it holds. */
  public int depth() {
    return receives.depth();
  }

  /** How many buffers a receive may have. */
  public int scatterEntries() {
    return receives.maxBuffers();
  }

  /**
   * Asks for one {@link AsyncEvent.Type#SHARED_QUEUE_LIMIT_REACHED} when a message leaves fewer
   * receives than the limit. 0 cancels that.
   *
   * @throws IllegalArgumentException if the limit is negative, or above {@link #depth}
   * @throws RdmaException if the device refuses
   */
  public void arm(int limit) throws RdmaException {
    receives.arm(limit);
  }

  /**
   * The limit that the queue is armed with; 0 once the event has fired.
   *
   * @throws RdmaException if the device cannot be asked
   */
  public int limit() throws RdmaException {
    return receives.limit();
  }

  /**
   * Changes the queue's depth, and keeps its receives.
   *
   * @throws IllegalArgumentException if the receives or the armed limit would not fit, or the depth
   *     is beyond the device's limit
   * @throws RdmaException if the device lacks {@link Feature#SHARED_RECEIVE_QUEUE_RESIZE}, or the
   *     memory
   */
  public void resize(int depth) throws RdmaException {
    Checks.supported(device.info(), Feature.SHARED_RECEIVE_QUEUE_RESIZE);
    try {
      receives.resize(depth);
    } catch (OutOfMemoryError e) {
      throw Device.outOfMemory(e);
    }
  }

  /**
   * Closes the queue, and then passes on the id of each receive that no queue pair took. Those
   * never complete, so this is how their buffers get back to a pool: {@code close(pool::release)}.
   * Each id is passed once, however often this is called.
   *
   * @throws IllegalStateException naming the queue pairs, if any still uses it; it then keeps
   *     working
   */
  public void close(LongConsumer unused) {
    close();
    LongStream.of(receives.takeUnused()).forEach(unused);
  }

  /**
   * Counts the queue pairs as users of this queue's domain, whose memory they use even if they
   * belong to another.
   */
  @Override
  void usersChanged(Resource user, int change) {
    domain().usersChanged(user, change);
  }

  @Override
  void release() {
    markClosed();
    receives.close();
  }
}
