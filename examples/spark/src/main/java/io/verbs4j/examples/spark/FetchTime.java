package io.verbs4j.examples.spark;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** The CPU time of an executor's threads that fetch and serve blocks, for either shuffle. */
final class FetchTime {
  private static final long PERIOD_MILLIS = 200;
  private static final Map<Long, Long> NANOS_BY_THREAD = new HashMap<>();

  static {
    // An idle thread ends after a second, and its time is then forgotten.
    var _ =
        Executors.newSingleThreadScheduledExecutor(Thread.ofPlatform().daemon().factory())
            .scheduleAtFixedRate(FetchTime::nanos, 0, PERIOD_MILLIS, TimeUnit.MILLISECONDS);
  }

  private FetchTime() {}

  static synchronized long nanos() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    for (ThreadInfo thread : threads.getThreadInfo(threads.getAllThreadIds())) {
      if (thread != null
          && thread.getThreadName().matches("(verbs4j|shuffle-(client|server|chunk)).*")) {
        NANOS_BY_THREAD.merge(
            thread.getThreadId(), threads.getThreadCpuTime(thread.getThreadId()), Math::max);
      }
    }
    return NANOS_BY_THREAD.values().stream().mapToLong(Long::longValue).sum();
  }
}
