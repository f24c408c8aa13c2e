package io.verbs4j.iwarp.engine;

import io.verbs4j.iwarp.wire.Segment;
import java.lang.foreign.MemorySegment;

/**
 * A send that has found no receive, and the requests behind it, which must not overtake it. Setting
 * them aside lets responses and a Terminate through. The queue holds one chunk at most.
 */
final class BlockedRequests {
  private final ByteQueue queue = new ByteQueue();
  private final Segment segment = new Segment();

  boolean isEmpty() {
    return queue.isEmpty();
  }

  /** Copies a segment in; false if there is no room. */
  boolean offer(Segment request) {
    int bytes = Segment.PREFIX_BYTES + request.length();
    if (!queue.reserve(bytes)) {
      return false;
    }
    request.copyTo(queue.chunk().bytes, queue.tail());
    queue.add(bytes);
    return true;
  }

  Segment oldest() {
    return segment.wrap(queue.chunk().bytes, queue.head());
  }

  /** What the {@link Segment#payloadStart} of the oldest is an offset into. */
  MemorySegment memory() {
    return queue.chunk().memory;
  }

  void removeOldest() {
    queue.take(Segment.PREFIX_BYTES + oldest().length());
  }

  void rest() {
    queue.rest();
  }

  void close() {
    queue.clear();
  }
}
