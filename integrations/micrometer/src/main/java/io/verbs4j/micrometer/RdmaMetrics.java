package io.verbs4j.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.verbs4j.Rdma;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;

/**
 * Gives a registry a meter for each of {@link Rdma#counters}, with the tag {@code provider}.
 *
 * {@snippet :
 * new RdmaMetrics().bindTo(registry);
 * }
 *
 * <p>A meter's name is {@code verbs4j.} and the counter's name with dots, in which the word "bytes"
 * becomes the base unit. So {@code bytes_sent} is {@code verbs4j.sent}, which Prometheus shows as
 * {@code verbs4j_sent_bytes_total}. The number of meters does not depend on that of connections.
 *
 * <p>Thread-safe. It has no thread, and nothing to close.
 */
public final class RdmaMetrics implements MeterBinder {
  private static final Set<String> GAUGES =
      Set.of("open_devices", "open_queue_pairs", "registered_bytes", "pooled_bytes");

  /** A reading visits every queue pair, so the meters of one scrape share one. */
  private static final long READING_KEPT_NANOS = 100_000_000;

  private final Tags tags;
  private Map<String, Map<String, Long>> reading = Map.of();
  private long staleAt = System.nanoTime();

  /** Creates a binder whose meters have only the tag {@code provider}. */
  public RdmaMetrics() {
    this(Tags.empty());
  }

  /** Creates a binder whose meters also have these tags. */
  public RdmaMetrics(Iterable<Tag> tags) {
    this.tags = Tags.of(tags);
  }

  /**
   * Registers the meters of every installed provider. It opens no device, and may be called before
   * any is open. It throws only what the registry does.
   */
  @Override
  public void bindTo(MeterRegistry registry) {
    Rdma.counters()
        .forEach((provider, counters) ->
            counters.keySet().forEach(counter -> register(registry, provider, counter)));
  }

  private void register(MeterRegistry registry, String provider, String counter) {
    String stem = counter.replaceAll("^bytes_|_bytes$", "");
    String name = "verbs4j." + stem.replace('_', '.');
    String unit = stem.equals(counter) ? null : BaseUnits.BYTES;
    String description = "The total " + counter + " of verbs4j in this process";
    Tags all = tags.and("provider", provider);
    // A meter refers weakly to its object. Its function keeps this binder from being collected.
    ToDoubleFunction<RdmaMetrics> value = _ -> read(provider, counter);
    if (GAUGES.contains(counter)) {
      Gauge.builder(name, this, value)
          .baseUnit(unit)
          .description(description)
          .tags(all)
          .register(registry);
    } else {
      FunctionCounter.builder(name, this, value)
          .baseUnit(unit)
          .description(description)
          .tags(all)
          .register(registry);
    }
  }

  private synchronized double read(String provider, String counter) {
    if (System.nanoTime() - staleAt >= 0) {
      reading = Rdma.counters();
      staleAt = System.nanoTime() + READING_KEPT_NANOS;
    }
    return reading.getOrDefault(provider, Map.of()).getOrDefault(counter, 0L).doubleValue();
  }
}
