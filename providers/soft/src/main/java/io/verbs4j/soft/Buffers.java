package io.verbs4j.soft;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Copies to and from the buffers of posted requests, as though each request had only one. Keys are
 * looked up at each use, so a region that has been closed meanwhile fails the copy.
 */
public final class Buffers {
  /** Returned by {@link #bareAddress} for a request that must be copied with checks. */
  public static final long NOT_BARE = 0;

  private final WorkQueue queue;
  private final SoftDomain domain;
  private final NumberTable<Keyed> keys;

  // Caches the allocation that was found last. A look-up is a dozen dependent loads.
  private long knownWhileRemovals = -1;
  private int knownKey;
  private long knownStart;
  private long knownLength = -1;
  private long knownWritable = -1;
  private long knownBare;

  Buffers(WorkQueue queue, SoftDomain domain) {
    this.queue = queue;
    this.domain = domain;
    keys = domain.keys;
  }

  /**
   * Where the data of a request with one buffer in an allocation is, or {@link #NOT_BARE}. The
   * address is good until the queue lock is released.
   */
  public long bareAddress(int at, boolean writing) {
    int length = queue.length(at);
    return queue.bufferCount(at) == 1 ? bareStart(at, length, writing) : NOT_BARE;
  }

  /**
   * As {@link #bareAddress}, for the first {@code bytes} of any request, if its first buffer has
   * that many.
   */
  public long bareStart(int at, int bytes, boolean writing) {
    long offset = queue.bufferAddress(at, 0) - knownStart;
    if (queue.bufferKey(at, 0) == knownKey
        && queue.bufferLength(at, 0) >= bytes
        && offset >= 0
        && offset <= (writing ? knownWritable : knownLength) - bytes
        && keys.removals() == knownWhileRemovals) {
      return knownBare + offset;
    }
    return learn(at, bytes, writing);
  }

  private long learn(int at, int bytes, boolean writing) {
    long removals = keys.removals();
    Region region = region(at, 0, writing);
    if (region == null || region.memory() == null || queue.bufferLength(at, 0) < bytes) {
      return NOT_BARE;
    }
    knownWhileRemovals = removals;
    knownKey = region.localKey();
    knownStart = region.address();
    knownLength = region.length();
    knownWritable = region.grants(Region.LOCAL_WRITE) ? knownLength : -1;
    knownBare = region.nativeAddress(knownStart);
    return region.nativeAddress(queue.bufferAddress(at, 0));
  }

  /** The region of one buffer, if it is still registered and may be used so. */
  public @Nullable Region region(int at, int buffer, boolean writing) {
    return domain.region(
        queue.bufferKey(at, buffer),
        queue.bufferAddress(at, buffer),
        queue.bufferLength(at, buffer),
        writing ? Region.LOCAL_WRITE : 0);
  }

  /** Whether every buffer of the request can be used now. */
  public boolean areUsable(int at, boolean writing) {
    for (int buffer = 0; buffer < queue.bufferCount(at); buffer++) {
      Region region = region(at, buffer, writing);
      if (region == null || !region.segment.scope().isAlive()) {
        return false;
      }
    }
    return true;
  }

  /** Copies a part of a request's data out. False stands for a protection error. */
  public boolean gather(long sequence, int offset, MemorySegment to, long toOffset, int length) {
    int at = queue.at(sequence);
    if ((queue.flags(at) & WorkQueue.INLINE) != 0) {
      MemorySegment.copy(
          queue.inlineData(),
          queue.inlineOffset(sequence) + offset,
          to,
          JAVA_BYTE,
          toOffset,
          length);
      return true;
    }
    return copy(at, offset, to, toOffset, length, false);
  }

  /** Fills a part of a request's buffers. False stands for a protection error. */
  public boolean scatter(int at, int offset, MemorySegment from, long fromOffset, int length) {
    return copy(at, offset, from, fromOffset, length, true);
  }

  private boolean copy(
      int at, int offset, MemorySegment other, long otherOffset, int length, boolean writing) {
    int skip = offset;
    int done = 0;
    for (int buffer = 0; done < length && buffer < queue.bufferCount(at); buffer++) {
      int available = queue.bufferLength(at, buffer) - skip;
      if (available > 0) {
        Region region = region(at, buffer, writing);
        int bytes = Math.min(available, length - done);
        if (region == null
            || !region.copy(
                queue.bufferAddress(at, buffer) - region.address() + skip,
                other,
                otherOffset + done,
                bytes,
                writing)) {
          return false;
        }
        done += bytes;
      }
      skip = Math.max(0, -available);
    }
    return done == length;
  }
}
