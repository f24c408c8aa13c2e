package io.verbs4j.spark;

import io.verbs4j.Access;
import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** Registered memory of one device, which is handed out in slices and reused. Thread-safe. */
final class Chunks {
  private static final int CHUNK_BYTES = 1 << 20;
  private static final int MOST_IDLE_CHUNKS = 128;

  private static final class Chunk {
    final MemoryRegion region;
    int used;
    int slices;

    Chunk(MemoryRegion region) {
      this.region = region;
    }
  }

  /** A part of a chunk, which is reused once all of its parts have been released. */
  final class Slice {
    final int offset;
    final int length;
    private final Chunk chunk;

    private Slice(Chunk chunk, int offset, int length) {
      this.chunk = chunk;
      this.offset = offset;
      this.length = length;
    }

    MemoryRegion region() {
      return chunk.region;
    }

    ByteBuffer bytes() {
      return chunk.region.asByteBuffer(offset, length);
    }

    void release() {
      Chunks.this.release(chunk);
    }
  }

  final Device device;
  private final Access[] access;
  private final ArrayDeque<Chunk> idle = new ArrayDeque<>();
  private @Nullable Chunk filling;

  Chunks(Device device, Access... access) {
    this.device = device;
    this.access = access;
  }

  /** At least one byte, and at most these. */
  synchronized Slice take(int bytes) throws RdmaException {
    Chunk chunk = filling != null ? filling : idle.pollLast();
    if (chunk == null) {
      chunk = new Chunk(device.defaultDomain().allocate(CHUNK_BYTES, access));
    }
    Slice slice = new Slice(chunk, chunk.used, Math.min(bytes, CHUNK_BYTES - chunk.used));
    chunk.used += slice.length;
    chunk.slices++;
    filling = chunk.used < CHUNK_BYTES ? chunk : null;
    return slice;
  }

  private synchronized void release(Chunk chunk) {
    if (--chunk.slices > 0) {
      return;
    }
    boolean wasFull = chunk.used == CHUNK_BYTES;
    chunk.used = 0;
    if (wasFull && idle.size() < MOST_IDLE_CHUNKS) {
      idle.add(chunk);
    } else if (wasFull) {
      chunk.region.close();
    }
  }
}
