package io.verbs4j.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.harness.Network;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The one jar on a real cluster, against Spark's own shuffle. */
@Tag("long")
class ClusterTest {
  private static final Map<String, String> COMMON =
      Map.of(
          "spark.shuffle.readHostLocalDisk", "false",
          "spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1");

  private static Cluster loopback;
  private static Map<String, String> expected;

  @AutoClose private Network here;
  @AutoClose private Network there;

  @BeforeAll
  static void runSparksOwnShuffle() throws Exception {
    loopback = new Cluster();
    expected = loopback.submit(Jobs.class, COMMON);
    assertThat(expected).containsKeys(Jobs.NAMES.toArray(String[]::new));
    assertThat(expected).containsEntry("sql_adapted", "true").doesNotContainKey("shm_bytes");
  }

  @AfterAll
  static void stop() {
    loopback.close();
  }

  @Test
  void oneHostUsesSharedMemoryAndSurvivesAKilledExecutor() throws Exception {
    // With one block in flight, the reducer has more to fetch when it kills their executor.
    Map<String, String> settings = rdma(Map.of("spark.reducer.maxBlocksInFlightPerAddress", "1"));

    Map<String, String> results = loopback.submit(Jobs.class, settings, "kill");

    assertSameResults(results, "shm");
    assertThat(Long.parseLong(results.get("kill_fetch_failures"))).isPositive();
    assertThat(results.get("sort_after_kill")).isEqualTo(expected.get("sort"));
  }

  @Test
  void twoHostsUseIwarpOnTheChosenNetworkWithAuthenticationAndEncryptedFiles() throws Exception {
    here = new Network();
    there = here.neighbour("10.77.0.1", "10.77.0.2");
    here.run("ip address add 10.78.0.1/24 dev link0");
    there.run("ip address add 10.78.0.2/24 dev link0");
    Cluster.Host left = new Cluster.Host("10.77.0.1", here.prefix());
    Cluster.Host right = new Cluster.Host("10.77.0.2", there.prefix());
    Map<String, String> secret =
        Map.of("spark.authenticate", "true", "spark.authenticate.secret", "for this test only");

    try (Cluster cluster = new Cluster(left, right, secret)) {
      Map<String, String> results =
          cluster.submit(
              Jobs.class,
              rdma(
                  Map.of(
                      "spark.io.encryption.enabled", "true",
                      "spark.network.maxRemoteBlockSizeFetchToMem", "100k",
                      "spark.verbs4j.address", "10.78.0.0/24",
                      "spark.verbs4j.ports", "7000-7001")),
              "addresses");

      assertSameResults(results, "iwarp");
      // Each executor's server has the first port.
      assertThat(results.get("group_addresses")).contains("/10.78.0.1:7001", "/10.78.0.2:7001");
      assertThat(Long.parseLong(results.get("remote_bytes_to_disk"))).isPositive();
    }
  }

  @Test
  void aSettingThatCannotBeHonouredStopsTheApplication() {
    Map<String, String> settings = rdma(Map.of("spark.shuffle.service.enabled", "true"));

    assertThatThrownBy(() -> loopback.submit(Jobs.class, settings))
        .hasMessageContaining("cannot honour spark.shuffle.service.enabled");
  }

  private static void assertSameResults(Map<String, String> results, String provider) {
    for (String name : Jobs.NAMES) {
      assertThat(results.get(name)).as(name).isEqualTo(expected.get(name));
    }
    assertThat(results).containsEntry("sql_adapted", "true").containsEntry("fetch_failures", "0");
    assertThat(results).containsEntry("gradients", "[[2.0, 30.0], [2.0, 30.0]]");
    assertThat(Long.parseLong(results.get("records"))).isGreaterThan(700_000);
    assertThat(Long.parseLong(results.get("remote_bytes"))).isGreaterThan(1 << 20);
    assertThat(results.get(provider + "_bytes"))
        .as("what the devices read, against Spark's metric")
        .isEqualTo(results.get("remote_bytes"));
  }

  private static Map<String, String> rdma(Map<String, String> more) {
    Map<String, String> settings = new HashMap<>(COMMON);
    settings.putAll(Cluster.RDMA);
    settings.putAll(more);
    return settings;
  }
}
