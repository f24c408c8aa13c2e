package io.verbs4j.c.verbs;

import static io.verbs4j.linux.Errno.ENOMEM;

import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.ReceiveBatch;
import io.verbs4j.ibverbs.abi.DataLayout.RecvWr;
import io.verbs4j.ibverbs.abi.DataLayout.Sge;
import io.verbs4j.ibverbs.abi.Field;
import org.jspecify.annotations.Nullable;

/** Posts lists of {@code ibv_recv_wr} to a queue pair or a shared queue. Thread-safe. */
abstract class Receives {
  private final Pd pd;
  private final int maxBuffers;
  private @Nullable ReceiveBatch batch;

  Receives(Pd pd, int maxBuffers) {
    this.pd = pd;
    this.maxBuffers = maxBuffers;
  }

  abstract boolean tryPost(long id, MemoryRegion region, long offset, int length);

  abstract ReceiveBatch newBatch();

  /**
   * Posts a list up to the first request that fails, and stores that request's address at {@code
   * refusedTo}.
   */
  final long post(long first, long refusedTo) throws RdmaException {
    long request = first;
    try {
      while (request != 0 && tryPost(request)) {
        request = RecvWr.NEXT.get(request);
      }
      return request == 0 ? 0 : -ENOMEM;
    } finally {
      if (request != 0) {
        Field.POINTER.set(refusedTo, request);
      }
    }
  }

  private boolean tryPost(long request) throws RdmaException {
    long buffer = RecvWr.BUFFERS.get(request);
    Pd.Grant grant = RecvWr.BUFFER_COUNT.get(request) == 1 ? pd.grantFor(buffer, true) : null;
    return grant != null
        ? tryPost(
            RecvWr.ID.get(request),
            grant.region(),
            Sge.ADDRESS.get(buffer) - grant.start(),
            lengthOf(buffer))
        : tryPostAny(request);
  }

  private synchronized boolean tryPostAny(long request) throws RdmaException {
    long count = RecvWr.BUFFER_COUNT.get(request);
    if (count > maxBuffers) {
      throw Qp.tooManyBuffers(count, maxBuffers);
    }
    if (batch == null) {
      batch = newBatch();
    }
    batch.clear();
    batch.receive(RecvWr.ID.get(request));
    for (int i = 0; i < count; i++) {
      long buffer = RecvWr.BUFFERS.get(request) + (long) i * Sge.STRUCT.size();
      Pd.Grant grant = pd.grantFor(buffer, true);
      int length = lengthOf(buffer);
      if (grant != null) {
        batch.buffer(grant.region(), Sge.ADDRESS.get(buffer) - grant.start(), length);
      } else if (length != 0) {
        try (MemoryRegion badKey = pd.badKeyRegion(length)) {
          batch.buffer(badKey, 0, length);
        }
      }
    }
    return batch.tryPost();
  }

  /**
   * A buffer's length. One of 2 GiB or more counts as a little less, which is still above any
   * message.
   */
  private static int lengthOf(long buffer) {
    return (int) Math.min(Integer.MAX_VALUE, Sge.LENGTH.get(buffer));
  }
}
