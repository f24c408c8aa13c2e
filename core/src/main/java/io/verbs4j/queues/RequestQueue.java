package io.verbs4j.queues;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.CompletionDetails;
import io.verbs4j.spi.CompletionDriver;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueueLock;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;

/**
 * What a queue pair's send queue and receive queue share: requests go in until it is full, and come
 * out as completions. Guarded by the queue lock, which the methods that post take themselves.
 */
abstract sealed class RequestQueue permits SendQueue, ReceiveQueue {
  private static final int FLUSHED = CompletionStatus.FLUSHED.code();

  // Bits of a request's header. Among the opcodes with the fetch bit, only reads and atomics have a
  // length.
  private static final long UNSIGNALLED = PostFlags.UNSIGNALLED << 8;
  private static final long FETCHES = Opcodes.READ;

  final WorkQueues owner;
  final QueuePair queuePair;
  final ProtectionDomain domain;
  final QueueLock lock;
  final WorkQueue requests;
  final Completions completions;
  final int slot;

  /**
   * The queue's depth while the driver runs its requests, and otherwise 0. One comparison then
   * checks both state and room.
   */
  int runningDepth;

  /** Completions not yet polled. As on a NIC, they still count against the queue's depth. */
  int unpolled;

  long completed;
  long bytes;
  long bytesFetched;

  private final CompletionBatch batch;

  // The DETAILED flag if entries have a source or a timestamp, which makes them go through the
  // ring; otherwise 0.
  private final long detailed;
  private boolean retired;

  RequestQueue(WorkQueues owner, WorkQueue requests, Completions completions, boolean withOrigin) {
    this.owner = owner;
    this.requests = requests;
    this.completions = completions;
    queuePair = owner.queuePair;
    domain = queuePair.domain();
    lock = owner.lock();
    batch = completions.directBatch();
    detailed =
        withOrigin || completions.hasTimestamps() ? Entries.header(0, Entries.DETAILED, 0, 0) : 0;
    slot = completions.addSource(this);
  }

  public final int depth() {
    return requests.depth();
  }

  public final int maxBuffers() {
    return requests.maxBuffers();
  }

  final boolean runsAndHasRoom() {
    return requests.size() + unpolled < runningDepth;
  }

  final boolean hasRoom(int count) {
    return requests.size() + unpolled + count <= requests.depth();
  }

  /** Finishes the oldest request successfully, as its header describes it. */
  final void completeOldest() {
    int at = requests.oldest();
    long header = requests.header(at);
    requests.finishOldest();
    completed++;
    bytes += Entries.lengthOf(header);
    if ((header & FETCHES) != 0) {
      bytesFetched += Entries.lengthOf(header);
    }
    if ((header & UNSIGNALLED) == 0) {
      report(requests.id(at), header & Entries.LENGTH_AND_OPCODE, 0);
    }
  }

  /**
   * As {@link #completeOldest} for several requests: see {@link QueuePairContext#completeSends}.
   */
  final void completeRun(int count, boolean mayStop) {
    if (count == 1) {
      completeOldest();
      return;
    }
    int left = count;
    while (left > 0 && detailed == 0 && batch.room() > 0) {
      int run = Math.min(Math.min(left, batch.room()), requests.slotsToEnd(requests.finished()));
      completeIntoBatch(run);
      left -= run;
    }
    for (left = mayStop && left < count ? 0 : left; left > 0; left--) {
      completeOldest();
    }
  }

  /** Reports a request that has succeeded. The extra word counts if the header is detailed. */
  final void report(long id, long header, long extra) {
    if (detailed != 0 || batch.room() <= 0) {
      completions.add(this, id, header | detailed, extra);
      return;
    }
    batch.add(queuePair, id, header, extra);
  }

  final void failOldest(int status, int vendorError) {
    int at = requests.oldest();
    requests.finishOldest();
    owner.countFailure(status == FLUSHED);
    int opcode = this instanceof SendQueue ? requests.opcode(at) : QueuePairContext.RECEIVE;
    long header = Entries.header(opcode, Entries.DETAILED, status, 0);
    completions.add(this, requests.id(at), header, Entries.extra(0, vendorError));
  }

  /** Drops the outstanding requests with no completion. */
  final void discard() {
    requests.clear();
  }

  /** Fails the queue pair, since the completion queue has overrun. */
  final void failByOverrun(RdmaException cause) {
    if (owner.halt(cause)) {
      owner.raise(AsyncEvent.Type.QUEUE_PAIR_FATAL.code());
    }
  }

  final CompletionDetails details() {
    return owner.details();
  }

  final CompletionDriver completionDriver() {
    return completions.driver;
  }

  final void flush() {
    while (!requests.isEmpty()) {
      failOldest(FLUSHED, 0);
    }
  }

  /** Records that one of this queue's completions has been taken from the ring. */
  final void polled() {
    if (--unpolled == 0 && retired) {
      completions.removeSource(slot);
    }
  }

  /**
   * Records that the queue pair has closed. The ring keeps this queue's number only until its
   * completions are polled.
   */
  final void retire() {
    retired = true;
    if (unpolled == 0) {
      completions.removeSource(slot);
    }
  }

  /**
   * Writes completions straight into the open batch. The requests must be contiguous in the ring,
   * and fit the batch.
   */
  private void completeIntoBatch(int count) {
    int first = requests.oldest();
    int index = batch.count();
    int taken = 0;
    long ownerBits = batch.bitsFor(queuePair);
    long length = 0;
    for (int i = 0; i < count; i++) {
      int at = first + i * WorkQueue.STRIDE;
      long header = requests.header(at);
      length += header >>> 32;
      if ((header & FETCHES) != 0) {
        bytesFetched += header >>> 32;
      }
      if ((header & UNSIGNALLED) == 0) {
        batch.set(
            index + taken++, requests.id(at), (header & Entries.LENGTH_AND_OPCODE) | ownerBits);
      }
    }
    requests.finish(count);
    completed += count;
    bytes += length;
    batch.grow(taken);
  }
}
