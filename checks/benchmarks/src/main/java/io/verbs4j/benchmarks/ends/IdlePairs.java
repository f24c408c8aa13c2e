package io.verbs4j.benchmarks.ends;

import io.verbs4j.Listener;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.Locale;

/** Connections that share an end's completion queue and carry nothing. */
final class IdlePairs {
  private IdlePairs() {}

  static void accept(VerbsEnd end, int count, Listener listener)
      throws IOException, InterruptedException {
    for (int i = 0; i < count; i++) {
      listener.take(Setup.TIMEOUT).accept(end.newIdlePair(), Setup.TIMEOUT);
    }
  }

  /** Returns what they cost. */
  static String connect(VerbsEnd end, int count) throws IOException, InterruptedException {
    long bytes = bytesInUse();
    long start = System.nanoTime();
    for (int i = 0; i < count; i++) {
      end.newIdlePair().connect(Setup.address(), Setup.TIMEOUT);
    }
    return String.format(
        Locale.ROOT,
        "each took %.2f ms to connect and holds %.1f KiB, and the process has %d threads",
        (System.nanoTime() - start) / 1e6 / count,
        (bytesInUse() - bytes) / 1024.0 / count,
        ManagementFactory.getThreadMXBean().getThreadCount());
  }

  /** Live heap, direct buffers and resident shared memory. Resident size follows the collector. */
  private static long bytesInUse() throws IOException {
    System.gc();
    long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    long buffers =
        ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
            .mapToLong(BufferPoolMXBean::getMemoryUsed)
            .sum();
    return heap + buffers + 1024 * ProcessStatus.of(ProcessHandle.current(), "RssShmem");
  }
}
