package io.verbs4j.monitoring;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The counts of a device handle, apart from those of its open queue pairs and its driver. Nothing
 * here refers to the handle, so the counts can still be read once a dropped handle is collected.
 * Guarded by the handle's control lock, unless a field says otherwise.
 */
final class HandleCounts {
  final String provider;
  final QueuePairCounts closedQueuePairs = new QueuePairCounts();

  private final AtomicLong overruns = new AtomicLong();

  /** How much of each counter the totals of the process include. {@link Totals} guards it. */
  final Map<String, Long> included = new HashMap<>();

  long connectionsEstablished;
  long connectionsFailed;

  HandleCounts(String provider) {
    this.provider = provider;
  }

  /** Needs no lock. */
  void countOverrun() {
    overruns.incrementAndGet();
  }

  /** The counters under the names that users rely on, with those of the open queue pairs added. */
  Map<String, Long> byName(QueuePairCounts openQueuePairs, int open, long registeredBytes) {
    QueuePairCounts total = new QueuePairCounts();
    closedQueuePairs.addTo(total);
    openQueuePairs.addTo(total);
    Map<String, Long> values = total.byName();
    values.put("overruns", overruns.get());
    values.put("connections_established", connectionsEstablished);
    values.put("connections_failed", connectionsFailed);
    values.put(Totals.OPEN_QUEUE_PAIRS, (long) open);
    values.put(Totals.REGISTERED_BYTES, registeredBytes);
    return values;
  }

  /** The same for a handle that has nothing open. */
  Map<String, Long> byName() {
    return byName(new QueuePairCounts(), 0, 0);
  }
}
