package io.verbs4j.monitoring;

import io.verbs4j.spi.DriverCounter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** What a queue pair has done, or several together. Guarded by its owner's lock. */
public final class QueuePairCounts {
  private static final List<DriverCounter> INCIDENTS = List.of(DriverCounter.values());

  public long requestsCompleted;
  public long receivesCompleted;
  public long bytesSent;
  public long bytesReceived;
  public long bytesRead;
  public long bytesServedToReads;
  public long bytesServedToWrites;
  public long failed;
  public long flushed;

  private final long[] counters = new long[INCIDENTS.size()];

  @SuppressWarnings("EnumOrdinal") // The index never leaves this class.
  public void count(DriverCounter counter) {
    counters[counter.ordinal()]++;
  }

  public void addTo(QueuePairCounts total) {
    total.requestsCompleted += requestsCompleted;
    total.receivesCompleted += receivesCompleted;
    total.bytesSent += bytesSent;
    total.bytesReceived += bytesReceived;
    total.bytesRead += bytesRead;
    total.bytesServedToReads += bytesServedToReads;
    total.bytesServedToWrites += bytesServedToWrites;
    total.failed += failed;
    total.flushed += flushed;
    for (int i = 0; i < counters.length; i++) {
      total.counters[i] += counters[i];
    }
  }

  /** The values under the names that users rely on. */
  public Map<String, Long> byName() {
    Map<String, Long> values = new LinkedHashMap<>();
    values.put("requests_completed", requestsCompleted);
    values.put("receives_completed", receivesCompleted);
    values.put("bytes_sent", bytesSent);
    values.put("bytes_received", bytesReceived);
    values.put("bytes_read", bytesRead);
    values.put("bytes_served_to_reads", bytesServedToReads);
    values.put("bytes_served_to_writes", bytesServedToWrites);
    values.put("requests_failed", failed);
    values.put("requests_flushed", flushed);
    for (int i = 0; i < counters.length; i++) {
      values.put(INCIDENTS.get(i).name().toLowerCase(Locale.ROOT), counters[i]);
    }
    return values;
  }
}
