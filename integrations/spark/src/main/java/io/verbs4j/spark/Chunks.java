package io.verbs4j.spark;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.verbs4j.Access;
import io.verbs4j.Device;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Registered memory of one device, which is handed out in slices and reused. It keeps to a share of
 * what may be locked, but for a little that lets each connection go on. Thread-safe.
 */
final class Chunks {
  private static final int LARGEST_CHUNK = 1 << 20;
  private static final int SMALLEST_CHUNK = 32 << 10;
  private static final int LEAST_CHUNKS = 16;
  private static final int MOST_IDLE_CHUNKS = 128;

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
      Chunks.this.release(chunk);
    }

    /** Itself, or where registered memory is scarce a copy that takes its place. */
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
  private final long mostBytes;
  private final int chunkBytes;
  private final ArrayDeque<Chunk> idle = new ArrayDeque<>();
  private @Nullable Chunk filling;
  private long registered;

  Chunks(Device device, Access... access) {
    this.device = device;
    this.access = access;
    mostBytes = shareOfLockedMemory(device);
    chunkBytes =
        Math.clamp(Long.highestOneBit(mostBytes / LEAST_CHUNKS), SMALLEST_CHUNK, LARGEST_CHUNK);
  }

  /** An executor serves and fetches, and leaves the other half to its connections and groups. */
  static long shareOfLockedMemory(Device device) {
    return device.info().limit(Limit.LOCKED_BYTES) / 4;
  }

  /** Whether taking would stay within the share. If not, take only to get anything done at all. */
  synchronized boolean hasRoom() {
    return filling != null || !idle.isEmpty() || registered + chunkBytes <= mostBytes;
  }

  /** At least one byte, and at most these. */
  synchronized Slice take(int bytes) throws RdmaException {
    Chunk chunk = filling != null ? filling : idle.pollLast();
    if (chunk == null) {
      int size = hasRoom() ? chunkBytes : SMALLEST_CHUNK;
      chunk = new Chunk(device.defaultDomain().allocate(size, access));
      registered += size;
    }
    Slice slice = new Slice(chunk, chunk.used, Math.min(bytes, chunk.left()));
    chunk.used += slice.length;
    chunk.slices++;
    filling = chunk.left() > 0 ? chunk : null;
    return slice;
  }

  private synchronized boolean isHalfUsed() {
    return registered - (long) idle.size() * chunkBytes > mostBytes / 2;
  }

  private synchronized void release(Chunk chunk) {
    if (--chunk.slices > 0) {
      return;
    }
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
