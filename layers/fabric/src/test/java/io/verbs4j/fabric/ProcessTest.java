package io.verbs4j.fabric;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.DeviceOptions;
import io.verbs4j.harness.Processes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ranks and aggregators in processes of their own, which are launched, killed and frozen. */
class ProcessTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(6);

  private Process child;

  @AfterEach
  void endChild() throws InterruptedException {
    if (child != null) {
      child.descendants().forEach(ProcessHandle::destroyForcibly);
      child.destroyForcibly().waitFor();
    }
  }

  @Test
  void ranksTakeTheirPlacesFromOpenMpisMpirun() throws Exception {
    String rendezvous = "127.0.0.1:" + Ranks.freeAddress().getPort();
    start(
        OpenMpiTest.mpirun(3),
        Map.of("VERBS4J_RENDEZVOUS", rendezvous, "VERBS4J_SECRET", "word"),
        "launched");

    assertThat(child.inputReader().lines())
        .containsExactlyInAnyOrder(
            "rank 0 of 3 is right", "rank 1 of 3 is right", "rank 2 of 3 is right");
    assertThat(child.waitFor()).isZero();
  }

  @Tag("long")
  @ParameterizedTest
  @CsvSource({
    "KILL, shm, false",
    "KILL, iwarp, false",
    "KILL, roce, false",
    "KILL, shm, true",
    "STOP, shm, false",
    "STOP, roce, false"
  })
  void aRankThatDiesOrFreezesIsNamedOnEveryOther(String signal, String provider, boolean offload)
      throws Exception {
    try (Aggregator root = Aggregator.start(Ranks.ANY_PORT, AggregatorOptions.DEFAULT)) {
      InetSocketAddress rendezvous = Ranks.freeAddress();
      String aggregators = offload ? "127.0.0.1:" + root.address().getPort() : "";
      start(
          List.of(),
          Map.of("VERBS4J_PROVIDER", provider, "VERBS4J_AGGREGATORS", aggregators),
          "rank",
          "" + rendezvous.getPort());
      assertThat(child.inputReader().readLine()).isEqualTo("started");
      GroupOptions options =
          options(signal, provider).withAggregators(offload ? List.of(root.address()) : List.of());

      List<Throwable> thrown = workUntil(signal, List.of(0, 1, 3), 4, rendezvous, options);

      assertThat(thrown)
          .allSatisfy(failure -> {
            assertThat(failure)
                .isInstanceOf(CollectiveException.class)
                .hasMessageStartingWith("rank 2 ");
            assertThat(((CollectiveException) failure).rank()).isEqualTo(2);
          });
    }
  }

  @Tag("long")
  @ParameterizedTest
  @CsvSource({"KILL, shm", "KILL, iwarp", "KILL, roce", "STOP, shm", "STOP, iwarp", "STOP, roce"})
  void andSoItIsInEveryKindOfOperation(String signal, String provider) throws Exception {
    InetSocketAddress rendezvous = Ranks.freeAddress();
    start(List.of(), Map.of("VERBS4J_PROVIDER", provider), "busy", "" + rendezvous.getPort());
    assertThat(child.inputReader().readLine()).isEqualTo("started");
    GroupOptions options = options(signal, provider).withTimeout(TIMEOUT.multipliedBy(2));
    Map<Routine, CountDownLatch> underWay = new EnumMap<>(Routine.class);
    Stream.of(Routine.values()).forEach(routine -> underWay.put(routine, new CountDownLatch(9)));

    Ranks.inParallel(
        4,
        rank -> {
          if (rank == 2) {
            for (CountDownLatch latch : underWay.values()) {
              assertThat(latch.await(Ranks.PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
            }
            signal(signal);
            return true;
          }
          try (Group world = Group.open(Job.of(rank, 4, rendezvous), options)) {
            assertThat(Routine.repeatAll(world, routine -> underWay.get(routine).countDown()))
                .allSatisfy((routine, failure) -> {
                  assertThat(failure).as("%s", routine).hasMessageStartingWith("rank 2 ");
                  assertThat(failure.rank()).isEqualTo(2);
                  assertThat(failure.reason()).isEqualTo(CollectiveException.Reason.PEER_LOST);
                });
          }
          return true;
        });
  }

  @ParameterizedTest
  @CsvSource({"KILL, iwarp", "KILL, roce", "STOP, shm"})
  void aRootAggregatorThatDiesOrFreezesIsNamedOnEveryRank(String signal, String provider)
      throws Exception {
    start(List.of(), Map.of("VERBS4J_PROVIDER", provider), "aggregator");
    int port = Integer.parseInt(child.inputReader().readLine());
    GroupOptions options = options(signal, provider);
    AggregatorOptions below =
        AggregatorOptions.DEFAULT
            .withDevices(options.devices())
            .withParent(new InetSocketAddress(Ranks.LOOPBACK, port));
    try (Aggregator leaf = Aggregator.start(Ranks.ANY_PORT, below)) {
      // A patient group goes first, since a JVM that is still loading classes would be passed over.
      GroupOptions patient = options.withTimeout(Ranks.PATIENCE);
      new Ranks(2, patient.withAggregators(List.of(leaf.address()))).close();
      List<Throwable> thrown =
          workUntil(
              signal,
              List.of(0, 1, 2),
              3,
              Ranks.freeAddress(),
              options.withAggregators(List.of(leaf.address())));

      assertThat(thrown)
          .allSatisfy(failure ->
              assertThat(failure).hasMessageStartingWith("aggregator 127.0.0.1:" + port));
    }
  }

  @Test
  void closingThrowsIfAFrozenRankMayLackWhatAnOperationSentIt() throws Exception {
    InetSocketAddress rendezvous = Ranks.freeAddress();
    start(List.of(), Map.of("VERBS4J_PROVIDER", "iwarp"), "early", "" + rendezvous.getPort());
    assertThat(child.inputReader().readLine()).isEqualTo("started");
    GroupOptions options = options("STOP", "iwarp").withTimeout(TIMEOUT.dividedBy(2));
    Group group = Group.open(Job.of(0, 2, rendezvous), options);
    assertThat(child.inputReader().readLine()).isEqualTo("posted");
    signal("STOP");
    group.barrier();

    assertThatThrownBy(group::close)
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining("sent to rank 1 may not have arrived");
  }

  private void signal(String name) throws Exception {
    switch (name) {
      case "STOP" -> Processes.freeze(child.pid());
      case "KILL" -> child.toHandle().destroyForcibly();
      default -> throw new IllegalArgumentException(name);
    }
  }

  private static GroupOptions options(String signal, String provider) {
    return Ranks.OPTIONS
        .withDevices(DeviceOptions.DEFAULT.withProviders(provider))
        .withTimeout(signal.equals("STOP") ? TIMEOUT : Ranks.PATIENCE);
  }

  /** Runs ranks in threads, signals the child when they are under way, and returns their errors. */
  private List<Throwable> workUntil(
      String signal,
      List<Integer> ranks,
      int size,
      InetSocketAddress rendezvous,
      GroupOptions options)
      throws Exception {
    CountDownLatch underWay = new CountDownLatch(10 * ranks.size());
    List<Throwable> thrown =
        Ranks.inParallel(
            ranks.size() + 1,
            i -> {
              if (i == ranks.size()) {
                assertThat(underWay.await(Ranks.PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
                signal(signal);
                return null;
              }
              try (Group group = Group.open(Job.of(ranks.get(i), size, rendezvous), options)) {
                assertThat(group.carrier(Collective.ALLREDUCE, DataType.INT64, 1))
                    .isEqualTo(options.aggregators().isEmpty() ? "software" : "aggregation");
                return catchThrowable(() -> Worker.work(group, underWay::countDown));
              }
            });
    return thrown.subList(0, ranks.size());
  }

  private void start(List<String> launcher, Map<String, String> variables, String... args)
      throws IOException {
    List<String> command = new ArrayList<>(launcher);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "-Xmx128m",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "--enable-native-access=ALL-UNNAMED"));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Worker.class.getName()));
    Stream.of(args).forEach(command::add);
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().putAll(variables);
    child = builder.start();
  }
}
