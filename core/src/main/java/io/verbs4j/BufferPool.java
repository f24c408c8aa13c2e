package io.verbs4j;

import io.verbs4j.memory.BufferSlots;
import io.verbs4j.support.Logs;
import io.verbs4j.support.ProviderCounts;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A fixed number of equal buffers in one region, from {@link ProtectionDomain#newBufferPool}.
 *
 * <p>A buffer is named by a <i>handle</i>: a positive {@code long} that is valid from {@link #take}
 * to {@link #release}. Use it as the id of the buffer's request, and {@link Completion#id} leads
 * straight back to the buffer. Each take gives a new handle, so a second release is caught even
 * when the buffer has been taken again.
 *
 * {@snippet :
 * long buffer = pool.take();
 * pair.postReceive(buffer, pool.region(), pool.offset(buffer), pool.bufferBytes());
 * // In the completion handler, whether the request succeeded or not:
 * pool.release(completion.id());
 * }
 *
 * <p>Thread-safe. Taking, releasing and the views allocate nothing. A buffer is not cleared between
 * uses, so send only bytes that you have written or received. A remote right opens <i>all</i> of
 * the buffers to each peer of the domain that has the region's key.
 */
public final class BufferPool extends Resource {
  /** What {@link #tryTake} returns when every buffer is taken. No handle is negative. */
  public static final long NONE = -1;

  // Buffers that different threads fill must not share a cache line.
  private static final int CACHE_LINE_BYTES = 64;

  private final MemoryRegion region;
  private final int bufferBytes;
  private final BufferSlots slots;
  private final MemorySegment[] segments;
  private final ByteBuffer[] views;

  BufferPool(MemoryRegion region, int bufferBytes, int capacity) {
    super(region.device, Kind.BUFFER_POOL);
    this.region = region;
    this.bufferBytes = bufferBytes;
    slots = new BufferSlots(this, capacity);
    segments = new MemorySegment[capacity];
    views = new ByteBuffer[capacity];
    for (int slot = 0; slot < capacity; slot++) {
      segments[slot] = region.segment().asSlice(slot * stride(bufferBytes), bufferBytes);
      views[slot] = segments[slot].asByteBuffer();
    }
    ProviderCounts.of(device.info().provider()).addPooled(region.segment());
    use(region);
  }

  /** The distance from the start of one buffer to the start of the next. */
  static long stride(int bufferBytes) {
    return Math.ceilDiv((long) bufferBytes, CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
  }

  /**
   * Takes a buffer, which is the caller's until it is {@linkplain #release released}.
   *
   * @return its handle
   * @throws IllegalStateException if the pool is closed, or if every buffer is taken; the message
   *     then names the buffers that have been out longest, which is where a leak shows
   */
  public long take() {
    long handle = tryTake();
    if (handle == NONE) {
      throw new IllegalStateException(
          this + " has no free buffer: " + slots.describeTaken(), slots.whereOldestWasTaken());
    }
    return handle;
  }

  /**
   * As {@link #take}, but returns {@link #NONE} if every buffer is taken. It never waits.
   *
   * @throws IllegalStateException if the pool is closed
   */
  public long tryTake() {
    checkOpen();
    return slots.take();
  }

  /**
   * Gives a buffer back. Its request must have completed, and the caller must not use its handle or
   * its views again. This is allowed after the pool has closed.
   *
   * @throws IllegalStateException if the buffer has been released already, or the handle is not
   *     from this pool; nothing then changes
   */
  public void release(long handle) {
    slots.release(handle);
  }

  /**
   * The region that holds all the buffers, for posting them. The pool closes it. A post checks its
   * length against the whole region, so keep to {@link #bufferBytes}.
   */
  public MemoryRegion region() {
    return region;
  }

  /**
   * Where a buffer starts in the {@link #region}; a multiple of 64.
   *
   * @throws IllegalStateException if the handle is not that of a taken buffer
   */
  public long offset(long handle) {
    return slots.slotOf(handle) * stride(bufferBytes);
  }

  /**
   * A buffer's memory, which the caller may use until it releases the buffer.
   *
   * @throws IllegalStateException if the handle is not that of a taken buffer
   */
  public MemorySegment segment(long handle) {
    return segments[slots.slotOf(handle)];
  }

  /**
   * A buffer's memory as a {@code ByteBuffer}, which the caller may use until it releases the
   * buffer. A buffer has one such view: each call clears it, and makes it big-endian again.
   *
   * @throws IllegalStateException if the handle is not that of a taken buffer
   */
  public ByteBuffer byteBuffer(long handle) {
    return views[slots.slotOf(handle)].clear().order(ByteOrder.BIG_ENDIAN);
  }

  /** The size of each buffer. */
  public int bufferBytes() {
    return bufferBytes;
  }

  /** How many buffers the pool has, taken or not. */
  public int capacity() {
    return segments.length;
  }

  /** How many buffers have been taken and not released. It can still be read after close. */
  public int taken() {
    return slots.taken();
  }

  /**
   * Records the stack of each later take, so that the report of a leak shows where the oldest
   * buffer was taken. Taking then allocates, and is far slower.
   */
  public void traceTakes() {
    slots.trace();
  }

  /**
   * Closes the region and frees the memory. Requests that still use a buffer fail, and views throw
   * on use. If buffers are still taken, the logger {@code io.verbs4j} warns of them as leaks,
   * unless the whole device is closing. Closing twice is harmless.
   *
   * @throws IllegalStateException if a window is bound to the region, or I/O is using its memory.
   *     The pool then gives out no more buffers, and closing it again frees the memory
   */
  @Override
  public void close() {
    boolean leaks = isOpen() && device.isOpen() && taken() > 0;
    super.close();
    if (leaks) {
      Logs.named("io.verbs4j")
          .log(
              System.Logger.Level.WARNING,
              this + " was closed with leaked buffers: " + slots.describeTaken(),
              slots.whereOldestWasTaken());
    }
    region.close();
  }

  @Override
  void release() {}
}
