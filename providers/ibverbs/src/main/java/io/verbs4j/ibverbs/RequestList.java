package io.verbs4j.ibverbs;

import io.verbs4j.ibverbs.abi.DataLayout.RecvWr;
import io.verbs4j.ibverbs.abi.DataLayout.Sge;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.Struct;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;

/**
 * A linked list of C requests, each followed by its buffers and its inline bytes, and the call that
 * posts it. A request is linked to the next, and to its buffers, once. A send starts with the same
 * four members as a receive.
 */
sealed class RequestList permits SendRequests {
  private final MemorySegment post;
  private final boolean critical;
  private final long refusal;
  private final long first;
  private final int requestBytes;
  private final int stride;
  private final boolean needsABuffer;

  // Requests are linked when they are first needed, since pages that are never written are free.
  private int linked;
  private int length;

  RequestList(Adapter adapter, Field post, Struct request, WorkQueue shape, int capacity)
      throws ErrnoException {
    this.post = post.function(adapter.context);
    critical = adapter.has(Quirk.STAYS_IN_USER_SPACE);
    // Only for drivers that need it, since a NIC may take an empty buffer for one of 2 GiB.
    needsABuffer = adapter.has(Quirk.NEEDS_A_BUFFER);
    requestBytes = request.size();
    int bytes =
        requestBytes + Math.max(1, shape.maxBuffers()) * Sge.STRUCT.size() + shape.maxInline();
    stride = Math.ceilDiv(bytes, Long.BYTES) * Long.BYTES;
    refusal = Native.allocate(Long.BYTES + (long) stride * Math.max(1, capacity));
    first = refusal + Long.BYTES;
  }

  long first() {
    return first;
  }

  long at(int index) {
    return first + (long) index * stride;
  }

  /** Posts this many requests, at least one, to a C queue, and returns 0 or the error number. */
  int post(long queue, int count) {
    if (count != length) {
      endAfter(count);
    }
    return Math.abs(Native.postOrPoll(post, critical, queue, first, refusal));
  }

  /** After a failed post, how many requests the driver took. */
  int accepted() {
    long refused = Native.readPointer(refusal);
    Native.writePointer(refusal, 0);
    // rxe names no request when it took them all and its doorbell failed.
    return refused == 0 ? length : Math.clamp((refused - first) / stride, 0, length);
  }

  void writeReceive(int index, long id, WorkQueue queue, int at) {
    long request = at(index);
    RecvWr.ID.set(request, id);
    RecvWr.BUFFER_COUNT.set(request, writeBuffers(request + RecvWr.STRUCT.size(), queue, at));
  }

  /** Writes a request's buffers, and returns the count to give to the driver. */
  int writeBuffers(long to, WorkQueue queue, int at) {
    int count = queue.bufferCount(at);
    if (count == 1) {
      writeBuffer(to, queue, at, 0);
    } else if (count == 0) {
      clearBuffer(to);
      return needsABuffer ? 1 : 0;
    } else {
      for (int i = 0; i < count; i++) {
        writeBuffer(to + (long) i * Sge.STRUCT.size(), queue, at, i);
      }
    }
    return count;
  }

  /** erdma and cxgb4 look at a request's first buffer even if it has none. */
  static void clearBuffer(long buffer) {
    Sge.ADDRESS.set(buffer, 0);
    Sge.LENGTH.set(buffer, 0);
    Sge.KEY.set(buffer, 0);
  }

  void free() {
    Native.free(refusal);
  }

  private void endAfter(int count) {
    for (; linked < count; linked++) {
      RecvWr.NEXT.set(at(linked), at(linked + 1));
      RecvWr.BUFFERS.set(at(linked), at(linked) + requestBytes);
    }
    if (length > 0) {
      RecvWr.NEXT.set(at(length - 1), at(length));
    }
    RecvWr.NEXT.set(at(count - 1), 0);
    length = count;
  }

  private static void writeBuffer(long to, WorkQueue queue, int at, int buffer) {
    Sge.ADDRESS.set(to, queue.bufferAddress(at, buffer));
    Sge.LENGTH.set(to, queue.bufferLength(at, buffer));
    Sge.KEY.set(to, queue.bufferKey(at, buffer));
  }
}
