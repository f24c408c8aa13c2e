package io.verbs4j;

import io.verbs4j.memory.Rights;
import io.verbs4j.queues.ReceiveTarget;
import io.verbs4j.queues.Staging;
import io.verbs4j.spi.WorkQueue;

/**
 * Stages receives, with any number of buffers each, and posts them with one doorbell: all of them
 * or none. It is reusable and allocates nothing. For one thread at a time.
 *
 * {@snippet :
 * batch.receive(1).buffer(headers, 0, 64).buffer(bodies, 0, 4096);
 * batch.receive(2).buffer(headers, 64, 64).buffer(bodies, 4096, 4096);
 * batch.post();
 * }
 */
public final class ReceiveBatch {
  private final ReceiveTarget queue;
  private final Staging staged;

  ReceiveBatch(ReceiveTarget queue, ProtectionDomain domain, int capacity) {
    this.queue = queue;
    int size = Staging.checkedCapacity(capacity, queue.depth());
    staged = new Staging(WorkQueue.forReceives(size, queue.maxBuffers()), domain);
  }

  /**
   * Stages a receive, so far with no buffer. Once posted, it completes as {@link
   * QueuePair#postReceive} describes.
   *
   * @throws IllegalStateException if the batch is full
   */
  public ReceiveBatch receive(long id) {
    staged.startReceive(id);
    return this;
  }

  /**
   * Adds a buffer to the last receive. A message fills the buffers in order. The range belongs to
   * the device from the post until the receive completes.
   *
   * @throws IllegalArgumentException if the region lacks {@link Access#LOCAL_WRITE} or is of
   *     another domain, or the receive has as many buffers as the queue takes
   * @throws IllegalStateException if no receive is staged, or the region is closed
   * @throws IndexOutOfBoundsException if the range lies outside the region
   */
  public ReceiveBatch buffer(MemoryRegion region, long offset, int length) {
    staged.addBuffer(staged.last(), region.registration, offset, length, Rights.LOCAL_WRITE);
    return this;
  }

  /** How many receives are staged. */
  public int size() {
    return staged.size();
  }

  /** Drops the staged receives. */
  public void clear() {
    staged.clear();
  }

  /**
   * Posts the staged receives and empties the batch.
   *
   * @throws IllegalStateException if they do not all fit; they then stay staged
   */
  public void post() {
    queue.checkPosted(tryPost());
  }

  /** As {@link #post}, but returns false if the receives do not all fit; they then stay staged. */
  public boolean tryPost() {
    return queue.postAll(staged.requests);
  }
}
