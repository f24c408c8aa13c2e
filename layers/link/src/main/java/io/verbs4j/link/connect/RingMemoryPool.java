package io.verbs4j.link.connect;

import io.verbs4j.Allocation;
import io.verbs4j.AllocationOptions;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.link.work.BackgroundTask;
import io.verbs4j.support.ProviderCounts;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The memory of rings, which the links of a process pass on to each other. Freeing memory stops
 * every thread for a moment, so what a link gives back is kept for a second or so. It is not
 * registered meanwhile, and so not locked. Thread-safe.
 */
final class RingMemoryPool {
  private static final long MOST_SPARE_BYTES = 32 << 20;
  private static final long KEPT_NANOS = 500_000_000;

  private record Spare(String provider, Allocation memory, long since) {}

  // The oldest first.
  private static final List<Spare> SPARES = new ArrayList<>();
  private static long spareBytes;
  private static boolean trimming;

  private RingMemoryPool() {}

  /** Returns zeroed memory, so that it shows nothing of another peer. */
  static Allocation take(int bytes, String provider, DeviceOptions options) throws RdmaException {
    Allocation spare = takeSpare(bytes, provider);
    if (spare == null) {
      Allocation fresh =
          Rdma.allocate(bytes, AllocationOptions.DEFAULT, options.withProviders(provider));
      ProviderCounts.of(provider).addPooled(fresh.segment());
      return fresh;
    }
    spare.segment().fill((byte) 0);
    return spare;
  }

  /** Keeps memory that is no longer registered for the next link, or frees it. */
  static synchronized void give(Allocation memory, String provider) {
    // A full heap may have cut an earlier call short after the memory was freed.
    if (spareBytes + memory.length() > MOST_SPARE_BYTES || !memory.segment().scope().isAlive()) {
      memory.close();
      return;
    }
    if (!trimming) {
      BackgroundTask.start(RingMemoryPool::trim, null);
      trimming = true;
    }
    SPARES.add(new Spare(provider, memory, System.nanoTime()));
    spareBytes += memory.length();
  }

  private static synchronized @Nullable Allocation takeSpare(int bytes, String provider) {
    for (int i = SPARES.size() - 1; i >= 0; i--) {
      if (SPARES.get(i).memory.length() == bytes && SPARES.get(i).provider.equals(provider)) {
        spareBytes -= bytes;
        return SPARES.remove(i).memory;
      }
    }
    return null;
  }

  private static synchronized boolean trim() {
    while (!SPARES.isEmpty() && System.nanoTime() - SPARES.getFirst().since >= KEPT_NANOS) {
      spareBytes -= SPARES.getFirst().memory.length();
      SPARES.removeFirst().memory.close();
    }
    trimming = !SPARES.isEmpty();
    return !trimming;
  }
}
