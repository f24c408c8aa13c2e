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
   * Posts a buffer for the next message. The region needs {@link Access#LOCAL_WRITE}.
   *
   * @throws IllegalStateException if the queue is full
   */
  public void postReceive(long id, MemoryRegion region, long offset, int length) {
    receives.checkPosted(receives.post(id, region.registration, offset, length));
  }

  /** As {@link #postReceive}, but returns false if the queue is full. */
  public boolean tryPostReceive(long id, MemoryRegion region, long offset, int length) {
    return receives.post(id, region.registration, offset, length);
  }

  /** Creates a reusable batch of at most this many receives. */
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
   */
  public void arm(int limit) throws RdmaException {
    receives.arm(limit);
  }

  /** The limit that it is armed with; 0 once the event has fired. */
  public int limit() throws RdmaException {
    return receives.limit();
  }

  /**
   * Changes its depth, keeping its receives.
   *
   * @throws IllegalArgumentException if they, or its limit, would not fit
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

  /** Its queue pairs use the memory of its domain, which need not be theirs. */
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
