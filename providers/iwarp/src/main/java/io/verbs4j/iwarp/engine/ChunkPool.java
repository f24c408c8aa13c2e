package io.verbs4j.iwarp.engine;

import java.util.ArrayDeque;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The large chunks that connections borrow while they have bytes in hand. A thread mostly gets back
 * the ones that it has just used, from slots of its own, with no lock. Thread-safe.
 */
final class ChunkPool {
  /** Four of the longest frames: few system calls, and still within a core's own cache. */
  static final int CHUNK_BYTES = 256 * 1024;

  private static final int STRIPES = 16;
  private static final int SLOTS_IN_A_STRIPE = 2;
  // Keeps the stripes on different cache lines.
  private static final int STRIDE = 32;
  private static final int SPARES_KEPT = 64;
  private static final AtomicReferenceArray<@Nullable Chunk> SLOTS =
      new AtomicReferenceArray<>(STRIPES * STRIDE);
  private static final ArrayDeque<Chunk> SPARES = new ArrayDeque<>(SPARES_KEPT);

  private static final int MOST_LEASES = 8;
  private static final Semaphore LEASES = new Semaphore(MOST_LEASES);

  private ChunkPool() {}

  /** Asks for one of the few leases that let a connection keep its chunks between steps. */
  static boolean tryLease() {
    return LEASES.tryAcquire();
  }

  static void endLease() {
    LEASES.release();
  }

  static Chunk borrow() {
    int first = stripe();
    for (int slot = first; slot < first + SLOTS_IN_A_STRIPE; slot++) {
      Chunk chunk = SLOTS.getPlain(slot) == null ? null : SLOTS.getAndSet(slot, null);
      if (chunk != null) {
        return chunk;
      }
    }
    Chunk spare;
    synchronized (SPARES) {
      spare = SPARES.pollLast();
    }
    return spare != null ? spare : new Chunk(CHUNK_BYTES);
  }

  static void giveBack(Chunk chunk) {
    int first = stripe();
    for (int slot = first; slot < first + SLOTS_IN_A_STRIPE; slot++) {
      if (SLOTS.getPlain(slot) == null && SLOTS.compareAndSet(slot, null, chunk)) {
        return;
      }
    }
    synchronized (SPARES) {
      if (SPARES.size() < SPARES_KEPT) {
        SPARES.addLast(chunk);
      }
    }
  }

  private static int stripe() {
    return ((int) Thread.currentThread().threadId() & (STRIPES - 1)) * STRIDE;
  }
}
