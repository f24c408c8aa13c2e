package io.verbs4j.shm;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.linux.Pages;
import io.verbs4j.soft.Buffers;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;

/**
 * Copies between the buffers of posted requests and mapped memory. One buffer in an allocation, the
 * usual case, is copied by bare address. Methods return false on a protection error.
 */
final class Payloads {

  private final WorkQueue queue;
  private final Buffers buffers;
  private final MemorySegment word = MemorySegment.ofArray(new long[1]);

  Payloads(WorkQueue queue, Buffers buffers) {
    this.queue = queue;
    this.buffers = buffers;
  }

  /** The range must lie within the request. */
  boolean gather(long sequence, int offset, long to, int length) {
    int at = queue.at(sequence);
    long from = buffers.bareAddress(at, false);
    if (from != Buffers.NOT_BARE) {
      Words.copy(from + offset, to, length);
      return true;
    }
    if ((queue.flags(at) & WorkQueue.INLINE) != 0) {
      Words.copy(queue.inlineData(), queue.inlineOffset(sequence) + offset, to, length);
      return true;
    }
    return buffers.gather(sequence, offset, Pages.ALL, to, length);
  }

  /** The range must lie within the request. */
  boolean scatter(int at, int offset, long from, int length) {
    long to = buffers.bareAddress(at, true);
    if (to != Buffers.NOT_BARE) {
      Words.copy(from, to + offset, length);
      return true;
    }
    return buffers.scatter(at, offset, Pages.ALL, from, length);
  }

  /** Stores the result of an atomic. */
  boolean storeWord(int at, long value) {
    word.set(JAVA_LONG, 0, value);
    return buffers.scatter(at, 0, word, 0, Long.BYTES);
  }
}
