package io.verbs4j.examples.spark;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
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

  private final List<Process> namespaces = new ArrayList<>();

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

  @AfterEach
  void removeNamespaces() {
    namespaces.forEach(Process::destroyForcibly);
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
    Cluster.Host left = host("10.77.0.1", List.of("unshare", "--user", "--map-root-user"));
    List<String> inLeft = new ArrayList<>(left.command());
    inLeft.add("unshare");
    Cluster.Host right = host("10.77.0.2", inLeft);
    run(left, "ip link add wire type veth peer name wire netns " + namespaces.getLast().pid());
    for (Cluster.Host host : List.of(left, right)) {
      run(host, "ip link set lo up && ip link set wire up");
      run(host, "ip address add " + host.address() + "/24 dev wire");
      run(host, "ip address add " + host.address().replace(".77.", ".78.") + "/24 dev wire");
    }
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

  /** A new network namespace, which lasts until its holder is killed or its input ends. */
  private Cluster.Host host(String address, List<String> unshare) throws IOException {
    List<String> command = new ArrayList<>(unshare);
    command.addAll(List.of("--net", "sh", "-c", "echo ready && exec cat"));
    Process holder = new ProcessBuilder(command).redirectErrorStream(true).start();
    namespaces.add(holder);
    assertThat(holder.inputReader().readLine()).isEqualTo("ready");
    String pid = Long.toString(holder.pid());
    return new Cluster.Host(
        address, List.of("nsenter", "-t", pid, "--user", "--net", "--preserve-credentials"));
  }

  private static void run(Cluster.Host host, String script) throws Exception {
    List<String> command = new ArrayList<>(host.command());
    command.addAll(List.of("sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; " + script));
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    assertThat(process.waitFor(60, SECONDS)).isTrue();
    assertThat(process.exitValue()).as("%s", process.inputReader().readAllAsString()).isZero();
  }
}
