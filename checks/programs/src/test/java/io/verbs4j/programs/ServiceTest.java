package io.verbs4j.programs;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import java.io.File;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each server and its client, in JVMs of their own with the agent as it comes. */
@Timeout(300)
class ServiceTest {
  private static final String HOST = "127.0.0.1";
  private static final int LARGE = 500_000;
  private static final int TIMES = 20;

  private static Service.Client client;

  @TempDir File folder;

  @ParameterizedTest
  @ValueSource(strings = {"http1", "grpc"})
  void moves(String name) throws Exception {
    try (Network network = new Network();
        Jvm servers = new Jvm(network.prefix(), List.of(Report.AGENT));
        Jvm clients = new Jvm(network.prefix(), List.of(Report.AGENT))) {
      use(name, servers, clients);
      for (Jvm end : List.of(clients, servers)) {
        Report report = new Report(end.exit());
        for (String counter : List.of("bytes_sent", "bytes_received")) {
          assertThat(report.count("shm", counter))
              .as(report.text())
              .isGreaterThan(TIMES * LARGE / 2);
        }
      }
    }
  }

  @Tag("long")
  @ParameterizedTest
  @ValueSource(strings = {"http2", "zookeeper", "kafka"})
  void movesToo(String name) throws Exception {
    moves(name);
  }

  @Test
  @Tag("long")
  void statShowsThePathsAndTheReasons() throws Exception {
    try (Network network = new Network();
        Jvm servers = new Jvm(network.prefix(), List.of(Report.AGENT));
        Jvm clients = new Jvm(network.prefix(), List.of(Report.AGENT));
        Jvm without = new Jvm(network.prefix(), List.of())) {
      int port = use("http1", servers, clients);
      without.run(() -> Service.named("http1").connect(HOST, port, Path.of("")).check(8));
      String stat =
          network.run(
              "'%s/bin/java' -cp '%s' io.verbs4j.cli.Main stat %s --count 1 --json"
                  .formatted(
                      System.getProperty("java.home"),
                      System.getProperty("java.class.path"),
                      servers.pid()));
      Map<String, JsonNode> paths = new HashMap<>();
      for (String line : stat.lines().toList()) {
        JsonNode report = new ObjectMapper().readTree(line);
        paths.put(report.get("device").asText(), report.get("counters"));
      }
      assertThat(paths.get("agent shm").get("connections").asLong()).isOne();
      assertThat(paths.get("agent shm").get("bytes_sent").asLong()).isGreaterThan(LARGE);
      assertThat(paths.get("agent tcp").get("stayed_not_offered").asLong())
          .as("the plain client's connection, and the command's own")
          .isGreaterThanOrEqualTo(2);
    }
  }

  @Test
  @Tag("long")
  void nativeTransportWorksAsBefore() throws Exception {
    List<String> options = List.of(Report.AGENT, "-D" + Grpc.NO_NATIVE + "=false");
    try (Network network = new Network();
        Jvm servers = new Jvm(network.prefix(), options);
        Jvm clients = new Jvm(network.prefix(), List.of(Report.AGENT))) {
      use("grpc", servers, clients);
      Report report = new Report(clients.exit());
      assertThat(report.count("tcp", "stayed_peer_without_agent")).isOne();
      assertThat(report.count("shm", "connections")).isZero();
    }
  }

  private int use(String name, Jvm servers, Jvm clients) throws Exception {
    File files = folder;
    int port = servers.call(() -> Service.named(name).serve(HOST, files.toPath()));
    clients.run(() -> {
      client = Service.named(name).connect(HOST, port, files.toPath());
      for (int size = 1; size < 300; size++) {
        client.check(size);
      }
      for (int i = 0; i < TIMES; i++) {
        client.check(LARGE);
      }
    });
    return port;
  }
}
