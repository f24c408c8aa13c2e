package io.verbs4j.micrometer;

import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.Tags;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.verbs4j.Access;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScrapeTest {
  private static final Duration PATIENCE = Duration.ofSeconds(20);
  private static final int ROUNDS = 50;

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void aScrapeShowsTheTrafficOfHandlesThatOpenLaterAndKeepsItWhenTheyClose(String provider)
      throws Exception {
    new RdmaMetrics().bindTo(registry);
    System.gc();
    Map<String, Double> before = scrape(provider);
    assertThat(before)
        .containsEntry("verbs4j_sent_bytes_total", 0.0)
        .containsEntry("verbs4j_open_devices", 0.0);

    for (int handles = 1; handles <= 2; handles++) {
      try (Device device = Rdma.open(DeviceOptions.DEFAULT.withProviders(provider))) {
        writeAndRead(device);

        assertThat(scrape(provider))
            .containsEntry("verbs4j_sent_bytes_total", handles * ROUNDS * 1000.0)
            .containsEntry("verbs4j_open_devices", 1.0)
            .containsEntry("verbs4j_open_queue_pairs", 2.0)
            .containsEntry("verbs4j_registered_bytes", 2.0 * (1 << 20));
      }
    }

    Map<String, Double> after = scrape(provider);
    assertThat(after)
        .containsEntry("verbs4j_requests_completed_total", 4.0 * ROUNDS)
        .containsEntry("verbs4j_sent_bytes_total", 2.0 * ROUNDS * 1000)
        .containsEntry("verbs4j_read_bytes_total", 2.0 * ROUNDS * 300)
        .containsEntry("verbs4j_served_to_writes_bytes_total", 2.0 * ROUNDS * 1000)
        .containsEntry("verbs4j_connections_established_total", 4.0)
        .containsEntry("verbs4j_open_devices", 0.0)
        .containsEntry("verbs4j_registered_bytes", 0.0);
    // On roce, a response that is sent again counts again.
    assertThat(after.get("verbs4j_served_to_reads_bytes_total"))
        .isBetween(2.0 * ROUNDS * 300, (provider.equals("roce") ? 4.0 : 2.0) * ROUNDS * 300);
    assertThat(after.keySet()).isEqualTo(before.keySet());
  }

  @Test
  void everyCounterHasAMeterOfItsKindWithTheCallersTags() {
    new RdmaMetrics(Tags.of("app", "a")).bindTo(registry);

    assertThat(registry.getMeters())
        .hasSize(Rdma.counters().values().stream().mapToInt(Map::size).sum());
    assertThat(registry.scrape().lines())
        .contains(
            "# TYPE verbs4j_pooled_bytes gauge",
            "# TYPE verbs4j_credit_waits_total counter",
            "verbs4j_fallbacks_total{app=\"a\",provider=\"ibverbs\"} 0.0",
            "verbs4j_bad_handshakes_total{app=\"a\",provider=\"iwarp\"} 0.0",
            "verbs4j_dropped_corrupt_total{app=\"a\",provider=\"roce\"} 0.0");
  }

  /** The samples whose one tag is this provider, once the binder's last reading is stale. */
  private Map<String, Double> scrape(String provider) throws InterruptedException {
    Thread.sleep(110);
    String tags = "{provider=\"" + provider + "\"} ";
    return registry
        .scrape()
        .lines()
        .filter(line -> line.contains(tags))
        .collect(
            Collectors.toMap(
                line -> line.substring(0, line.indexOf('{')),
                line -> Double.valueOf(line.substring(line.indexOf(' ') + 1))));
  }

  private static void writeAndRead(Device device) throws Exception {
    MemoryRegion local =
        device.defaultDomain().allocate(1 << 20, Access.LOCAL_WRITE, Access.READ_SINK);
    MemoryRegion target =
        device
            .defaultDomain()
            .allocate(1 << 20, Access.LOCAL_WRITE, Access.REMOTE_READ, Access.REMOTE_WRITE);
    Listener listener = device.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    FutureTask<?> accepting =
        new FutureTask<>(() -> {
          ConnectionRequest request = listener.take(PATIENCE);
          return request.accept(device.defaultDomain().queuePair().build(), PATIENCE);
        });
    Thread.ofPlatform().daemon().start(accepting);
    QueuePair client = device.defaultDomain().queuePair().build();
    client.connect(listener.address(), PATIENCE);
    accepting.get();
    for (int round = 0; round < ROUNDS; round++) {
      client.postWrite(1, local, 0, 1000, target.remote(), 0);
      client.postRead(2, local, 2000, 300, target.remote(), 0);
      for (int done = 0; done < 2; done++) {
        assertThat(client.sendCompletions().await(_ -> {}, 1, PATIENCE)).isOne();
      }
    }
    assertThat(client.failure()).isNull();
  }
}
