package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_FENCE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_INLINE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_SIGNALED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_RDMA_READ;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_RDMA_WRITE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_SEND;
import static io.verbs4j.linux.Errno.ENOMEM;

import io.verbs4j.PostFlags;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.DataLayout.SendWr;
import io.verbs4j.ibverbs.abi.DataLayout.Sge;
import io.verbs4j.ibverbs.abi.Field;
import org.jspecify.annotations.Nullable;

/** Posts lists of {@code ibv_send_wr}. Thread-safe. */
final class Sends {
  private static final int LONGEST_RUN = 64;

  private final Qp qp;
  private final QueuePair queuePair;
  private final Pd pd;
  private final boolean connected;
  private final int longestRun;
  private @Nullable SendRun run;

  Sends(Qp qp) {
    this.qp = qp;
    queuePair = qp.queuePair;
    pd = qp.pd;
    connected = queuePair.type() != QueuePairType.UNRELIABLE_DATAGRAM;
    longestRun = Math.min(LONGEST_RUN, queuePair.sendDepth());
  }

  /**
   * Posts a list up to the first request that fails, and stores that request's address at {@code
   * refusedTo}.
   */
  long post(long first, long refusedTo) throws RdmaException {
    long request = first;
    try {
      if (request != 0 && SendWr.NEXT.get(request) != 0) {
        request = postRuns(request);
      }
      while (request != 0 && tryPost(request)) {
        request = SendWr.NEXT.get(request);
      }
      return request == 0 ? 0 : -ENOMEM;
    } finally {
      if (request != 0) {
        Field.POINTER.set(refusedTo, request);
      }
    }
  }

  /**
   * Posts one request, unless the queue is full. A request for which our API has a single call
   * bypasses the batch.
   */
  boolean tryPost(long request) throws RdmaException {
    int opcode = SendWr.OPCODE.getInt(request);
    int flags = SendWr.FLAGS.getInt(request) | (qp.signalsAll ? IBV_SEND_SIGNALED : 0);
    long buffer = SendWr.BUFFERS.get(request);
    boolean simple =
        connected
            && SendWr.BUFFER_COUNT.get(request) == 1
            && (flags & (IBV_SEND_INLINE | IBV_SEND_FENCE)) == 0;
    Pd.Grant grant = simple ? pd.grantFor(buffer, opcode == IBV_WR_RDMA_READ) : null;
    if (grant == null || Sge.LENGTH.get(buffer) > qp.longestMessage) {
      return tryPostAny(request);
    }
    long id = SendWr.ID.get(request);
    long offset = Sge.ADDRESS.get(buffer) - grant.start();
    int length = Sge.LENGTH.getInt(buffer);
    boolean signalled = (flags & IBV_SEND_SIGNALED) != 0;
    if (opcode == IBV_WR_SEND) {
      return queuePair.tryPostSend(
          id,
          grant.region(),
          offset,
          length,
          (flags & PostFlags.SOLICITED) | (signalled ? 0 : PostFlags.UNSIGNALLED));
    }
    long target = SendWr.REMOTE_ADDRESS.get(request);
    int key = SendWr.REMOTE_KEY.getInt(request);
    if (signalled && opcode == IBV_WR_RDMA_WRITE) {
      return queuePair.tryPostWrite(id, grant.region(), offset, length, target, key);
    }
    if (signalled && opcode == IBV_WR_RDMA_READ) {
      return queuePair.tryPostRead(id, grant.region(), offset, length, target, key);
    }
    return tryPostAny(request);
  }

  private synchronized boolean tryPostAny(long request) throws RdmaException {
    if (longestRun == 0) {
      return false;
    }
    try (SendRun one = run()) {
      one.add(request);
      return one.tryPost();
    }
  }

  /**
   * Posts a list in batches, with one doorbell each, until a batch fails. Returns the first request
   * that is not posted.
   */
  private synchronized long postRuns(long first) {
    long posted = first;
    while (posted != 0 && longestRun > 0) {
      try (SendRun many = run()) {
        long request = posted;
        for (int i = 0; i < longestRun && request != 0; i++, request = SendWr.NEXT.get(request)) {
          many.add(request);
        }
        if (!many.tryPost()) {
          break;
        }
        posted = request;
      } catch (RdmaException | RuntimeException _) {
        // The caller posts the rest one by one, which finds the bad request and fails again.
        break;
      }
    }
    return posted;
  }

  private SendRun run() {
    if (run == null) {
      run = new SendRun(qp, longestRun);
    }
    return run;
  }
}
