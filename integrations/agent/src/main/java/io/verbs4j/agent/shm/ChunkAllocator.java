package io.verbs4j.agent.shm;

import io.verbs4j.agent.sockets.AgentThread;
import io.verbs4j.linux.Pages;
import java.io.IOException;
import java.util.BitSet;

/**
 * Assigns the chunks of a {@link Ring} to its writer. The memory of chunks that only a burst needed
 * goes back to the kernel.
 */
final class ChunkAllocator {
  // An idle ring keeps the memory of one chunk: the one that is being written.
  private static final int KEPT = 1;
  private static final long IDLE_NANOS = 1_000_000_000;

  private final Ring ring;
  private final Runnable sweep = this::sweep;
  private final byte[] table = new byte[Ring.CHUNKS];
  // A stack, so that the chunks that have memory are on top.
  private final byte[] free = new byte[Ring.CHUNKS];
  private int freeCount = Ring.CHUNKS;
  private int withMemory;
  // The part of the stream that has chunks.
  private long start;
  private long end;
  private long endAtSweep;
  private boolean sweepDue;
  private boolean closed;

  ChunkAllocator(Ring ring) {
    this.ring = ring;
    for (int i = 0; i < Ring.CHUNKS; i++) {
      free[i] = (byte) (Ring.CHUNKS - 1 - i);
    }
  }

  /**
   * Assigns a chunk to the stream at {@code position}, which is a chunk boundary. {@code read} is
   * how much the peer has read.
   */
  synchronized void provide(long position, long read) {
    if (position == end) {
      reclaim(read);
      byte chunk = free[--freeCount];
      table[Ring.slot(position)] = chunk;
      ring.setChunkAt(Ring.slot(position), chunk);
      end += Ring.CHUNK_BYTES;
      withMemory = Math.max(withMemory, Ring.CHUNKS - freeCount);
      if (withMemory > KEPT && !sweepDue) {
        sweepLater();
      }
    }
  }

  long address(long position) {
    return ring.address(table[Ring.slot(position)]);
  }

  /** Stops the sweeps. Call before the ring is unmapped. */
  synchronized void close() {
    closed = true;
  }

  private void reclaim(long read) {
    for (; start + Ring.CHUNK_BYTES <= read; start += Ring.CHUNK_BYTES) {
      free[freeCount++] = table[Ring.slot(start)];
    }
  }

  private void sweepLater() {
    try {
      endAtSweep = end;
      AgentThread.get().schedule(IDLE_NANOS, sweep);
      sweepDue = true;
    } catch (IOException | OutOfMemoryError _) {
      // The write is half done and must go on. The sweep is scheduled again with the next chunk.
    }
  }

  private synchronized void sweep() {
    sweepDue = false;
    if (!closed && end == endAtSweep) {
      reclaim(Math.min(ring.get(Ring.READ), end - 1));
      BitSet spare = new BitSet();
      for (int i = 1; i <= withMemory - (Ring.CHUNKS - freeCount); i++) {
        spare.set(Byte.toUnsignedInt(free[freeCount - i]));
      }
      // Discard runs of chunks, since a page may be larger than a chunk.
      for (int first = spare.nextSetBit(0); first >= 0; ) {
        int after = spare.nextClearBit(first);
        Pages.discardShared(ring.address((byte) first), (long) (after - first) * Ring.CHUNK_BYTES);
        first = spare.nextSetBit(after);
      }
      withMemory = Ring.CHUNKS - freeCount;
    }
    if (!closed && withMemory > KEPT) {
      sweepLater();
    }
  }
}
