package io.verbs4j.shm;

import io.verbs4j.linux.Pages;
import io.verbs4j.soft.Buffers;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;

/** The fast path for valid short sends. It leaves everything else to the {@link Responder}. */
final class ShortSends {
  /** The most that one run copies, so that the sender soon gets the room back. */
  private static final int BYTES_PER_RUN = 2 * Records.PIECE_BYTES;

  private static final int BYTES_PER_STEP = 1 << 20;

  private final ShmLink link;
  private final RingReader ring;
  private final QueuePairContext queues;
  private final WorkQueue receives;
  private final Buffers buffers;

  ShortSends(ShmLink link, QueuePairContext queues, Buffers buffers) {
    this.link = link;
    this.queues = queues;
    this.buffers = buffers;
    ring = link.peerRequests();
    receives = queues.receives();
  }

  /** For a poller: receives the record with this unchecked header, and tells whether it could. */
  boolean receiveOne(long header) {
    int length = Records.bodyBytes(header);
    int size = Records.size(length);
    if ((byte) header != (Records.PLAIN_SEND | ring.lap())
        || size > ring.bytesToEnd()
        || receives.isEmpty()) {
      return false;
    }
    long to = buffers.bareStart(receives.oldest(), length, true);
    if (to != Buffers.NOT_BARE) {
      Words.copy(ring.body(), to, length);
    } else if (!scatter(receives.oldest(), ring.body(), length)) {
      return false;
    }
    queues.completeReceive(QueuePairContext.RECEIVE, length, 0, 0);
    ring.skip(size);
    ring.release();
    link.announceAwake();
    return true;
  }

  /** Receives up to {@code most} messages, and tells whether there were any. */
  boolean receiveRuns(int most) {
    long start = ring.head();
    int left = most;
    for (int taken = receiveRun(left); taken > 0; taken = receiveRun(left)) {
      left -= taken;
      if (left == 0 || ring.head() - start >= BYTES_PER_STEP) {
        break;
      }
    }
    return left < most;
  }

  private int receiveRun(int most) {
    int count = Math.min(Math.min(most, receives.size()), receives.slotsToEnd(receives.finished()));
    int expected = Records.PLAIN_SEND | ring.lap();
    int at = receives.oldest();
    long first = ring.body() - Records.HEADER_BYTES;
    long end = first + Math.min(ring.bytesToEnd(), BYTES_PER_RUN);
    long record = first;
    long last = 0;
    int taken = 0;

    for (; taken < count && record < end; taken++, at += WorkQueue.STRIDE) {
      long header = Words.getAcquire(record);
      if ((byte) header != expected) {
        break;
      }
      int length = Records.bodyBytes(header);
      long next = record + Records.size(length);
      long to = buffers.bareStart(at, length, true);
      if (next > end) {
        break;
      }
      if (to != Buffers.NOT_BARE) {
        Words.copy(record + Records.HEADER_BYTES, to, length);
      } else if (!scatter(at, record + Records.HEADER_BYTES, length)) {
        break;
      }
      receives.setReceived(at, length);
      record = next;
      last = header;
    }
    if (taken > 0) {
      queues.completeReceives(taken);
      ring.skip((int) (record - first));
      link.requests().acknowledge(Records.acknowledged(last));
      ring.release();
      link.announce();
    }
    return taken;
  }

  /** Into borrowed memory, or several buffers. */
  private boolean scatter(int at, long from, int length) {
    return length <= receives.length(at) && buffers.scatter(at, 0, Pages.ALL, from, length);
  }
}
