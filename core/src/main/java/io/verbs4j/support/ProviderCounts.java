package io.verbs4j.support;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The counters of one provider that belong to no device handle: those of the choice of a device,
 * and those of the link layer. Thread-safe.
 */
public final class ProviderCounts {
  /** One link's waits for credit. Only the thread that drives the link counts, with no lock. */
  public static final class CreditWaits {
    private long count;

    private CreditWaits() {}

    /** Adds one wait. */
    public void count() {
      count++;
    }
  }

  private static final Map<String, ProviderCounts> BY_NAME = new HashMap<>();

  private final Set<CreditWaits> openLinks = new HashSet<>();
  private final List<MemorySegment> pooled = new ArrayList<>();
  private int sweepAt;
  private long waitsOfClosedLinks;
  private long fallbacks;

  private ProviderCounts() {}

  /** Returns the counters of the provider that has this name. */
  public static synchronized ProviderCounts of(String provider) {
    ProviderCounts counts = BY_NAME.get(provider);
    if (counts == null) {
      counts = new ProviderCounts();
      BY_NAME.put(provider, counts);
    }
    return counts;
  }

  /** Counts that this provider was chosen after a preferred one had failed. */
  public synchronized void countFallback() {
    fallbacks++;
  }

  /** Counts memory as pooled until it is freed. */
  public synchronized void addPooled(MemorySegment memory) {
    if (pooled.size() >= sweepAt) {
      forgetFreedMemory();
    }
    pooled.add(memory);
  }

  /** Returns a counter for a new link, which must pass it to {@link #closeLink} at its end. */
  public synchronized CreditWaits openLink() {
    CreditWaits waits = new CreditWaits();
    openLinks.add(waits);
    return waits;
  }

  /** Keeps the final count of a link. A second call does nothing. */
  public synchronized void closeLink(CreditWaits waits) {
    if (openLinks.remove(waits)) {
      waitsOfClosedLinks += waits.count;
    }
  }

  /** Puts the values in a map, under the names that users rely on. */
  public synchronized void copyTo(Map<String, Long> values) {
    forgetFreedMemory();
    values.put("pooled_bytes", pooled.stream().mapToLong(MemorySegment::byteSize).sum());
    values.put(
        "credit_waits",
        waitsOfClosedLinks + openLinks.stream().mapToLong(waits -> waits.count).sum());
    values.put("fallbacks", fallbacks);
  }

  private void forgetFreedMemory() {
    pooled.removeIf(memory -> !memory.scope().isAlive());
    sweepAt = 16 + 2 * pooled.size();
  }
}
