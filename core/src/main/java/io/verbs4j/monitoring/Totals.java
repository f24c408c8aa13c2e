package io.verbs4j.monitoring;

import io.verbs4j.spi.Provider;
import io.verbs4j.support.ProviderCounts;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The counters of the whole process, by provider. Whenever a handle is read, closed or dropped, the
 * totals take what its counters have gained, so no total ever falls. Thread-safe; no other lock is
 * taken under this class's.
 */
public final class Totals {
  static final String OPEN_QUEUE_PAIRS = "open_queue_pairs";
  static final String REGISTERED_BYTES = "registered_bytes";

  private static final String OPEN_DEVICES = "open_devices";

  // Made on first use: that may be a close on a full heap, which would break an initialiser for
  // good.
  private static @Nullable Map<String, Map<String, Long>> byProvider;

  private Totals() {}

  /** Reads the counters of these providers. The caller must hold no lock of a device. */
  public static Map<String, Map<String, Long>> read(List<Provider> providers) {
    Map<String, Map<String, Long>> all = new LinkedHashMap<>();
    for (Provider provider : providers) {
      all.put(provider.name(), read(provider));
    }
    return Collections.unmodifiableMap(all);
  }

  private static Map<String, Long> read(Provider provider) {
    String name = provider.name();
    Map<String, Long> values = new HandleCounts(name).byName();
    values.put(OPEN_DEVICES, 0L);
    for (DeviceMonitor handle : Monitoring.openDevices()) {
      if (handle.isOf(name)) {
        Map<String, Long> now = handle.deviceCounters();
        include(handle.counts, now);
        for (String level : List.of(OPEN_QUEUE_PAIRS, REGISTERED_BYTES)) {
          values.merge(level, now.getOrDefault(level, 0L), Long::sum);
        }
        values.merge(OPEN_DEVICES, 1L, Long::sum);
      }
    }
    ProviderCounts.of(name).copyTo(values);
    provider.counterNames().forEach(counter -> values.putIfAbsent(counter, 0L));
    synchronized (Totals.class) {
      values.putAll(totalsOf(name));
    }
    return Collections.unmodifiableMap(values);
  }

  /** Adds what a handle has gained. Values that are older than the last ones change nothing. */
  static synchronized void include(HandleCounts handle, Map<String, Long> now) {
    Map<String, Long> totals = totalsOf(handle.provider);
    for (Map.Entry<String, Long> count : now.entrySet()) {
      String name = count.getKey();
      long gain = count.getValue() - handle.included.getOrDefault(name, 0L);
      if (gain > 0 && !name.equals(OPEN_QUEUE_PAIRS) && !name.equals(REGISTERED_BYTES)) {
        handle.included.put(name, count.getValue());
        totals.put(name, totals.getOrDefault(name, 0L) + gain);
      }
    }
  }

  private static Map<String, Long> totalsOf(String provider) {
    if (byProvider == null) {
      byProvider = new HashMap<>();
    }
    return byProvider.computeIfAbsent(provider, _ -> new HashMap<>());
  }
}
