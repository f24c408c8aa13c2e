package io.verbs4j.spark;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.verbs4j.Access;
import io.verbs4j.Device;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.link.work.Deadlines;
import io.verbs4j.support.Headroom;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Registered memory of one device, which is handed out in slices and reused. The pool keeps to a
 * share of the memory that may be locked, except for a little that lets each connection go on.
 * Thread-safe.
 */
final class ChunkPool {
  private static final int LARGEST_CHUNK = 1 << 20;
  private static final int SMALLEST_CHUNK = 32 << 10;
  private static final int LEAST_CHUNKS = 16;
  private static final int MOST_IDLE_CHUNKS = 128;
  private static final long RETRY_MILLIS = 50;

  /** A stretch of a block. */
  interface Part {
    int length();

    ByteBuffer bytes();

    void release();
  }

  private static final class Chunk {
    final MemoryRegion region;
    int used;
    int slices;

    Chunk(MemoryRegion region) {
      this.region = region;
    }

    int left() {
      return (int) region.length() - used;
    }
  }

  private record Copy(ByteBuf memory, int length) implements Part {
    @Override
    public ByteBuffer bytes() {
      return memory.nioBuffer(0, length);
    }

    @Override
    public void release() {
      memory.release();
    }
  }

  /** A part of a chunk, which is reused once all of its parts have been released. */
  final class Slice implements Part {
    final int offset;
    private final int length;
    private final Chunk chunk;

    private Slice(Chunk chunk, int offset, int length) {
      this.chunk = chunk;
      this.offset = offset;
      this.length = length;
    }

    MemoryRegion region() {
      return chunk.region;
    }

    @Override
    public int length() {
      return length;
    }

    @Override
    public ByteBuffer bytes() {
      return chunk.region.asByteBuffer(offset, length);
    }

    @Override
    public void release() {
      ChunkPool.this.release(chunk);
    }

    /**
     * This slice or, if registered memory is scarce, an unregistered copy, in which case the slice
     * is released.
     */
    Part toKeep() {
      if (!isHalfUsed()) {
        return this;
      }
      try {
        ByteBuf copy = PooledByteBufAllocator.DEFAULT.directBuffer(length, length);
        return new Copy(copy.writeBytes(bytes()), length);
      } finally {
        release();
      }
    }
  }

  final Device device;
  private final Access[] access;
  private long mostBytes;
  private final int chunkBytes;
  private final ArrayDeque<Chunk> idle = new ArrayDeque<>();
  private @Nullable Chunk filling;
  private long registered;
  private @Nullable RdmaException refusal;

  ChunkPool(Device device, Access... access) {
    this.device = device;
    this.access = access;
    mostBytes = shareOfLockedMemory(device);
    chunkBytes =
        Math.clamp(Long.highestOneBit(mostBytes / LEAST_CHUNKS), SMALLEST_CHUNK, LARGEST_CHUNK);
    // Where memory is short, register the chunks now, since later connections could leave none.
    for (int i = 0; i < LEAST_CHUNKS && chunkBytes < LARGEST_CHUNK; i++) {
      boolean modest = Headroom.LOCKED_BYTES.leavesHalfOr(Long.MAX_VALUE, chunkBytes);
      Chunk chunk = modest ? tryRegister(chunkBytes) : null;
      if (chunk != null) {
        idle.add(chunk);
      }
    }
  }

  /**
   * A quarter of the lockable memory: an executor has one share for serving and one for fetching,
   * and leaves half to its connections and groups.
   */
  static long shareOfLockedMemory(Device device) {
    return device.info().limit(Limit.LOCKED_BYTES) / 4;
  }

  /**
   * Takes a slice of 1 to {@code bytes} bytes; null if there is no room now.
   *
   * @param mayExceedLimit whether to go beyond the share, for a connection that holds nothing
   */
  synchronized @Nullable Slice tryTake(int bytes, boolean mayExceedLimit) {
    Chunk chunk = filling != null ? filling : idle.pollLast();
    if (chunk == null && registered + chunkBytes <= mostBytes) {
      chunk = tryRegister(chunkBytes);
    }
    if (chunk == null && mayExceedLimit) {
      chunk = tryRegister(SMALLEST_CHUNK);
    }
    if (chunk == null) {
      return null;
    }
    Slice slice = new Slice(chunk, chunk.used, Math.min(bytes, chunk.left()));
    chunk.used += slice.length;
    chunk.slices++;
    filling = chunk.left() > 0 ? chunk : null;
    return slice;
  }

  /**
   * Takes a slice, beyond the share if need be, and waits for other connections to release memory.
   */
  synchronized Slice take(int bytes, Duration timeout) throws RdmaException, InterruptedException {
    long deadline = Deadlines.deadline(timeout);
    Slice slice;
    while ((slice = tryTake(bytes, true)) == null) {
      checkWorthWaiting();
      if (Deadlines.left(deadline).isZero()) {
        throw Objects.requireNonNull(refusal);
      }
      // Wake up regularly: nothing signals when other code deregisters memory.
      wait(RETRY_MILLIS);
    }
    return slice;
  }

  /**
   * Throws why the last registration failed, unless it was for lack of memory, which waiting may
   * cure.
   */
  synchronized void checkWorthWaiting() throws RdmaException {
    if (refusal != null && refusal.reason() != RdmaException.Reason.OUT_OF_RESOURCES) {
      throw refusal;
    }
  }

  private @Nullable Chunk tryRegister(int bytes) {
    try {
      Chunk chunk = new Chunk(device.defaultDomain().allocate(bytes, access));
      registered += bytes;
      return chunk;
    } catch (RdmaException e) {
      refusal = e;
      // Other users have the rest of the share. Shrink it, so that Spark keeps no more than half of
      // what is really available.
      mostBytes = Math.min(mostBytes, Math.max(registered, chunkBytes));
      return null;
    }
  }

  private synchronized boolean isHalfUsed() {
    return registered - (long) idle.size() * chunkBytes > mostBytes / 2;
  }

  private synchronized void release(Chunk chunk) {
    if (--chunk.slices > 0) {
      return;
    }
    notifyAll();
    boolean wasFull = chunk.left() == 0;
    chunk.used = 0;
    if (!wasFull) {
      return;
    }
    if (chunk.left() == chunkBytes && registered <= mostBytes && idle.size() < MOST_IDLE_CHUNKS) {
      idle.add(chunk);
    } else {
      registered -= chunk.left();
      chunk.region.close();
    }
  }
}
