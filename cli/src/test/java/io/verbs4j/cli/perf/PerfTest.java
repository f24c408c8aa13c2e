package io.verbs4j.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.cli.Commands;
import io.verbs4j.cli.Run;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class PerfTest {
  private static final String ALL =
      "send-lat send-bw write-lat write-bw read-lat read-bw atomic-lat";
  private static final String SERVER = "perf --server --bind 127.0.0.1:0 --provider ";

  @AutoClose final Commands verbs4j = new Commands();

  @Test
  void withNoTestItPrintsATableForEachProviderFromAServerOfItsOwn() throws Exception {
    Run run = verbs4j.spawn("perf --duration 20ms").succeeds();

    assertThat(run.err()).isEmpty();
    for (String provider : Commands.providers()) {
      assertThat(run.out()).anyMatch(line -> line.startsWith(provider + ": device "));
    }
    assertThat(run.out().subList(2, 10))
        .allMatch(row -> row.matches("\\S+ +\\d+ (B|MiB)( +([0-9.,]+|-)){7}"))
        .map(row -> row.substring(0, row.indexOf(' ')))
        .containsOnly(ALL.split(" ", -1));
  }

  @Test
  void jsonHasOneObjectForEachTestAndSize() throws Exception {
    List<JsonNode> lines = measure("shm", "send-lat read-bw atomic-lat --size 8,4k,1MiB");

    assertThat(lines)
        .map(line -> line.get("test").asText() + " " + line.get("size").asInt())
        .containsExactly(
            "send-lat 8",
            "send-lat 4096",
            "send-lat 1048576",
            "read-bw 8",
            "read-bw 4096",
            "read-bw 1048576",
            "atomic-lat 8");
    assertThat(lines.getFirst().fieldNames())
        .toIterable()
        .containsExactly(
            "test",
            "provider",
            "size",
            "mean_us",
            "p50_us",
            "p99_us",
            "p999_us",
            "messages_per_second",
            "bytes_per_second",
            "allocated_bytes_per_op");
    for (JsonNode line : lines) {
      double rate = line.get("messages_per_second").asDouble();
      assertThat(line.get("provider").asText()).isEqualTo("shm");
      assertThat(line.get("bytes_per_second").asDouble())
          .isPositive()
          .isCloseTo(rate * line.get("size").asInt(), withinPercentage(0.01));
      assertThat(line.has("p50_us")).isEqualTo(line.get("test").asText().endsWith("-lat"));
    }
    assertThat(
            Stream.of("p50_us", "p99_us", "p999_us").map(p -> lines.getFirst().get(p).asDouble()))
        .allMatch(micros -> micros > 0)
        .isSorted();
  }

  static Stream<Arguments> modes() {
    return Commands.providers().stream()
        .flatMap(provider ->
            Stream.of(
                    "--size 1,8,100 --tuned",
                    "--size 3,4099,300k --verify",
                    "--size 24 --verify --depth 1",
                    "--size 24,70k --verify --depth 7 --batch 3 --tuned --thread-safe",
                    "--size 8 --depth 16 --batch 16")
                .map(flags -> Arguments.of(provider, flags)));
  }

  @ParameterizedTest
  @MethodSource("modes")
  @Tag("long")
  void everyTestRuns(String provider, String flags) throws Exception {
    assertThat(measure(provider, ALL + " " + flags))
        .allMatch(line -> line.get("messages_per_second").asDouble() > 0)
        .map(line -> line.get("test").asText())
        .containsOnly(ALL.split(" ", -1));
  }

  @ParameterizedTest
  @MethodSource("io.verbs4j.cli.Commands#providers")
  void withEventsOnlyWriteLatencyIsSkipped(String provider) throws Exception {
    Run client = client(verbs4j.start(SERVER + provider), ALL + " --events --verify --size 64");

    assertThat(client.succeeds().out()).hasSize(6);
    assertThat(client.err())
        .containsExactly(
            provider + ": skipped write-lat at 64 B: a write raises no event at its target");
  }

  @Test
  void itFailsIfEveryTestIsSkipped() throws Exception {
    Run server = verbs4j.start(SERVER + "shm");
    Run client = verbs4j.start("perf write-lat --events --connect 127.0.0.1:" + server.port());

    assertThat(client.complaint()).endsWith("no test could run");
    assertThat(client.out().getLast()).contains("write-lat", "skipped: ");
    server.succeeds();
  }

  /** What an operation allocates is in every run. What the JVM takes to end a call is in one. */
  @ParameterizedTest
  @ValueSource(strings = {"send-bw", "read-lat"})
  void measuringAllocatesNothing(String test) throws Exception {
    Run run = verbs4j.spawn("perf " + test + " --provider shm --size 8,8,8 --duration 0.2 --json");

    assertThat(parse(run.succeeds()))
        .hasSize(3)
        .anySatisfy(
            line -> assertThat(line.get("allocated_bytes_per_op").asDouble()).isLessThan(1));
  }

  @Test
  void aPersistentServerOutlivesAClientThatIsKilled() throws Exception {
    Run server = verbs4j.start(SERVER + "shm --persistent");
    Run first = endless(server, "send-lat --events");

    first.kill();
    server.awaitLine(line -> line.endsWith("disconnected before it was done"));

    assertThat(client(server, "send-lat").succeeds().out()).hasSize(1);
    assertThat(client(server, "read-bw").succeeds().out()).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"send-bw", "write-lat", "read-bw"})
  void theServerFailsWhenItsClientIsKilled(String test) throws Exception {
    Run server = verbs4j.start(SERVER + "shm");

    endless(server, test).kill();

    assertThat(server.complaint()).contains("the client at 127.0.0.1:", "disconnected");
  }

  @ParameterizedTest
  @ValueSource(strings = {"send-lat", "write-lat", "write-bw", "send-bw --events"})
  void theClientFailsWhenItsServerIsKilled(String test) throws Exception {
    Run server = verbs4j.spawn(SERVER + "shm");
    Run client =
        verbs4j.start(
            "perf --provider shm --warmup 0 --duration 30 --connect 127.0.0.1:%s %s"
                .formatted(server.port(), test));
    awaitTraffic(client);

    server.kill();

    assertThat(client.complaint()).startsWith("verbs4j perf: ").doesNotContain("Exception");
  }

  @Test
  void itsOwnServerIsPinnedAndDiesWithIt() throws Exception {
    String cpu = allowedCpus(Path.of("/proc/self")).replaceAll("\\D.*", "");
    Run run = verbs4j.spawn("perf read-lat --provider shm --duration 30 --cpus " + cpu + "," + cpu);
    awaitTraffic(run);
    ProcessHandle server = run.process().children().findAny().orElseThrow();

    assertThat(cpusOfThreads(run.process())).contains(cpu);
    assertThat(cpusOfThreads(server)).contains(cpu);
    run.kill();

    // An orphan may stay a zombie where nothing reaps it, and a zombie has no command.
    long deadline = System.nanoTime() + Run.PATIENCE.toNanos();
    while (server.info().command().isPresent() && System.nanoTime() - deadline < 0) {
      TimeUnit.MILLISECONDS.sleep(10);
    }
    assertThat(server.info().command()).isEmpty();
  }

  @Test
  void aBusyServerTurnsOthersAwayWithTheReason() throws Exception {
    Run server = verbs4j.start(SERVER + "shm");

    try (var _ = new Client(server.address(), DeviceOptions.DEFAULT.withProviders("shm"))) {
      assertThat(client(server, "send-lat").complaint())
          .endsWith("refused: it is busy with another client");
    }
  }

  @Test
  void aServerRefusesARunAboveItsMemoryAndServesTheNext() throws Exception {
    Run server = verbs4j.start(SERVER + "shm --max-memory 1MiB");

    Run client = client(server, "write-bw --size 1MiB,4k").succeeds();

    assertThat(client.err()).singleElement().asString().endsWith("needs a --max-memory of 3 MiB");
    assertThat(parse(client)).singleElement().matches(line -> line.get("size").asInt() == 4096);
    server.succeeds();
  }

  @ParameterizedTest
  @CsvSource({"1073741824, 4294967296, --max-memory of 2049 MiB", "4096, 8, too small"})
  void aServerRefusesWhatOnlyAFaultyClientAsks(int size, long offered, String reason)
      throws Exception {
    Run server = verbs4j.start(SERVER + "shm");
    InetSocketAddress address = server.address();
    Plan plan =
        new Plan(Benchmark.WRITE_LAT, size, 1, 1, false, false, false, false, Duration.ZERO);
    ByteBuffer request =
        ByteBuffer.wrap(new Greeting(7, null).encode()).put(6, (byte) 1).position(7);
    plan.encode(request);
    request.put(new RemoteRegion(0, 0, offered).encode());

    try (Device device = Rdma.open(DeviceOptions.DEFAULT.withProviders("shm"))) {
      connect(device, address, new Greeting(7, null).encode());
      assertThatThrownBy(() -> connect(device, address, request.array()))
          .isInstanceOfSatisfying(
              RdmaException.class,
              e -> assertThat(Greeting.decodeRefusal(e.privateData())).contains(reason));
    }
  }

  @Test
  void aServersReasonCannotSteerTheTerminal() throws Exception {
    InetSocketAddress anyPort = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);
    try (Listener listener = Rdma.listen(anyPort, DeviceOptions.DEFAULT.withProviders("shm"))) {
      Run client =
          verbs4j.start(
              "perf send-lat --provider shm --connect 127.0.0.1:" + listener.address().getPort());

      listener
          .await(Run.PATIENCE)
          .reject("no\033[2J\r\nok\0\0".getBytes(StandardCharsets.US_ASCII));

      assertThat(client.complaint()).endsWith("refused: no\\x{1b}[2J\\x{d}\\x{a}ok");
    }
  }

  private static void connect(Device device, InetSocketAddress server, byte[] privateData)
      throws Exception {
    ConnectionOptions options = ConnectionOptions.DEFAULT.withPrivateData(privateData);
    device.defaultDomain().queuePair().depth(1).build().connect(server, options, Run.PATIENCE);
  }

  @Test
  void nothingListeningIsNamed() throws Exception {
    Run server = verbs4j.start(SERVER + "shm");
    client(server, "send-lat").succeeds();
    server.succeeds();

    assertThat(client(server, "send-lat --provider shm").complaint())
        .contains("127.0.0.1:" + server.port());
  }

  private List<JsonNode> measure(String provider, String arguments) throws Exception {
    Run server = verbs4j.start(SERVER + provider);
    Run client = client(server, arguments + " --provider " + provider).succeeds();
    assertThat(server.succeeds().err()).isEmpty();
    return parse(client);
  }

  private Run client(Run server, String arguments) throws InterruptedException {
    return verbs4j.start(
        "perf --json --duration 20ms --connect 127.0.0.1:" + server.port() + " " + arguments);
  }

  private Run endless(Run server, String test) throws Exception {
    Run client =
        verbs4j.spawn("perf --duration 30 --connect 127.0.0.1:" + server.port() + " " + test);
    awaitTraffic(client);
    return client;
  }

  /** The heading comes just before the first run. Any later moment must be as good for a kill. */
  private static void awaitTraffic(Run client) throws InterruptedException {
    client.awaitLine(line -> line.startsWith("test "));
    Thread.sleep(500);
  }

  private static List<JsonNode> parse(Run client) throws IOException {
    List<JsonNode> lines = new ArrayList<>();
    for (String line : client.out()) {
      lines.add(new ObjectMapper().readTree(line));
    }
    return lines;
  }

  private static List<String> cpusOfThreads(ProcessHandle process) throws IOException {
    List<String> cpus = new ArrayList<>();
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + process.pid() + "/task"))) {
      for (Path thread : threads.sorted().toList()) {
        try {
          cpus.add(allowedCpus(thread));
        } catch (IOException expected) {
          // The thread has ended since it was listed.
        }
      }
    }
    return cpus;
  }

  private static String allowedCpus(Path task) throws IOException {
    return Files.readString(task.resolve("status"))
        .replaceAll("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1");
  }
}
