package io.verbs4j.fabric;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.channel.SharedSecret;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RendezvousTest {
  private static final GroupOptions OPTIONS = GroupOptions.DEFAULT.withTimeout(Ranks.PATIENCE);

  @Test
  void ranksMeetInAnyOrderAndCanMeetAgainAtTheSameAddress() throws Exception {
    InetSocketAddress address = Ranks.freeAddress();

    List<InetSocketAddress> seen =
        Ranks.inParallel(
            3,
            rank -> {
              InetSocketAddress first = null;
              for (int job = 0; job < 2; job++) {
                Thread.sleep(rank == 0 ? 200 : 0);
                try (Group group = Group.open(Job.of(rank, 3, address), OPTIONS)) {
                  new Exercise(Collective.ALLREDUCE, 3, 9, 0, false).run(group);
                  first = group.endpoint().address(0);
                  Thread.sleep(rank == 0 ? 200 : 0);
                }
              }
              return first;
            });

    assertThat(seen).containsOnly(address);
  }

  @Test
  void aRankWithoutTheSecretIsRefusedAndDisturbsNobody() throws Exception {
    InetSocketAddress address = Ranks.freeAddress();
    GroupOptions secret = OPTIONS.withSecret(SharedSecret.of("right"));

    Ranks.inParallel(
        2,
        rank -> {
          for (String guess : rank == 1 ? List.of("", "wrong") : List.<String>of()) {
            assertThatThrownBy(() ->
                    Group.open(
                        Job.of(1, 2, address),
                        guess.isEmpty() ? OPTIONS : OPTIONS.withSecret(SharedSecret.of(guess))))
                .hasMessageContainingAll(
                    "rank 0",
                    guess.isEmpty()
                        ? "only the listening end has a shared secret"
                        : "shared secrets differ");
          }
          try (Group group = Group.open(Job.of(rank, 2, address), secret)) {
            new Exercise(Collective.ALLREDUCE, 2, 9, 0, false).run(group);
          }
          return true;
        });
  }

  @Test
  void ranksOfAnExchangeMustShareTheSecretToo() throws Exception {
    var jobs = Ranks.jobs(2);
    GroupOptions brief = Ranks.OPTIONS.withTimeout(Duration.ofSeconds(3));

    List<Throwable> thrown =
        Ranks.inParallel(
            2,
            rank ->
                catchThrowable(() ->
                    Group.open(
                        jobs.apply(rank), brief.withSecret(SharedSecret.of("word " + rank)))));

    assertThat(thrown.get(0)).hasMessage("rank 1 did not connect in time");
    assertThat(thrown.get(1)).hasMessageContaining("shared secrets differ");
  }

  @ParameterizedTest
  @CsvSource({"1, 3, two processes say that they are rank 1", "2, 4, disagree on the job's size"})
  void aRankThatDoesNotFitFailsTheJob(int oddRank, int oddSize, String why) throws Exception {
    InetSocketAddress address = Ranks.freeAddress();
    List<Job> jobs =
        oddRank == 1
            ? List.of(
                Job.of(0, 3, address), Job.of(1, 3, address), Job.of(oddRank, oddSize, address))
            : List.of(Job.of(0, 3, address), Job.of(oddRank, oddSize, address));

    List<Throwable> thrown =
        Ranks.inParallel(jobs.size(), i -> catchThrowable(() -> Group.open(jobs.get(i), OPTIONS)));

    assertThat(thrown).allSatisfy(failure -> assertThat(failure).hasMessageContaining(why));
  }

  @Test
  void thoseWhoCameAreToldWhoDidNot() throws Exception {
    InetSocketAddress address = Ranks.freeAddress();
    GroupOptions brief = OPTIONS.withTimeout(Duration.ofSeconds(2));

    List<Throwable> thrown =
        Ranks.inParallel(
            2, rank -> catchThrowable(() -> Group.open(Job.of(rank, 3, address), brief)));

    assertThat(thrown)
        .allSatisfy(failure -> assertThat(failure).hasMessageEndingWith("waited for [2]"));
    assertThatThrownBy(
            () -> Group.open(Job.of(1, 2, address), OPTIONS.withTimeout(Duration.ofMillis(300))))
        .hasMessageContaining("rank 0 at the rendezvous");
  }

  @Test
  void anExchangeThatReturnsSomethingElseIsRefused() {
    assertThatThrownBy(() -> Group.open(Job.of(0, 2, own -> new String[] {own}), Ranks.OPTIONS))
        .hasMessageContaining("2 ranks, but 1 took part");
    assertThatThrownBy(
            () -> Group.open(Job.of(0, 2, own -> new String[] {own, own}), Ranks.OPTIONS))
        .hasMessageContaining("two processes");
    assertThatThrownBy(
            () -> Group.open(Job.of(0, 2, own -> new String[] {own, "hi"}), Ranks.OPTIONS))
        .hasMessageContaining("unreadable");
  }

  @ParameterizedTest
  @CsvSource({
    "OMPI_COMM_WORLD_RANK, OMPI_COMM_WORLD_SIZE",
    "PMI_RANK, PMI_SIZE",
    "SLURM_PROCID, SLURM_NTASKS",
    "RANK, WORLD_SIZE",
    "VERBS4J_RANK, VERBS4J_SIZE"
  })
  void rankAndSizeComeFromTheLauncher(String rank, String size) {
    Job job = Job.fromEnvironment(Map.of(rank, "2", size, "5", "VERBS4J_RENDEZVOUS", "[::1]:7000"));

    assertThat(List.of(job.rank(), job.size())).containsExactly(2, 5);
    assertThat(job.rendezvous).isEqualTo(new InetSocketAddress(InetAddress.ofLiteral("::1"), 7000));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Job.fromEnvironment(Map.of(rank, "5", size, "5")))
        .withMessageStartingWith(rank + " is '5'");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Job.fromEnvironment(Map.of(rank, "1", size, "5")))
        .withMessageContaining("VERBS4J_RENDEZVOUS");
  }

  @Test
  void torchrunInsideSrunWinsAndGivesTheRendezvous() {
    Job job =
        Job.fromEnvironment(
            Map.of(
                "SLURM_PROCID",
                "0",
                "SLURM_NTASKS",
                "2",
                "RANK",
                "3",
                "WORLD_SIZE",
                "8",
                "MASTER_ADDR",
                "127.0.0.1",
                "MASTER_PORT",
                "29500"));

    assertThat(job.rank()).isEqualTo(3);
    assertThat(job.rendezvous)
        .isEqualTo(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 29_501));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Job.fromEnvironment(Map.of()))
        .withMessageContaining("mpirun");
  }

  @ParameterizedTest
  @CsvSource({
    "RANK=1 SLURM_PROCID=0 SLURM_NTASKS=1, WORLD_SIZE is not",
    "RANK=0 SLURM_PROCID=0 SLURM_NTASKS=1, WORLD_SIZE is not",
    "WORLD_SIZE=2 SLURM_PROCID=0 SLURM_NTASKS=1, RANK is not",
    "VERBS4J_SIZE=2, VERBS4J_RANK is not",
    "RANK=1 WORLD_SIZE=2 MASTER_ADDR= MASTER_PORT=1, MASTER_ADDR",
    "RANK=1 WORLD_SIZE=2 MASTER_ADDR=0.0.0.0 MASTER_PORT=1, MASTER_ADDR",
    "RANK=1 WORLD_SIZE=2 MASTER_ADDR=127.0.0.1, MASTER_PORT",
    "RANK=1 WORLD_SIZE=2 VERBS4J_RENDEZVOUS=:7600, VERBS4J_RENDEZVOUS"
  })
  void variablesThatAreIncompleteAreRefusedByName(String settings, String named) {
    Map<String, String> variables = new HashMap<>();
    for (String setting : settings.split(" ", -1)) {
      variables.put(setting.split("=", -1)[0], setting.split("=", -1)[1]);
    }

    assertThatIllegalArgumentException()
        .isThrownBy(() -> Job.fromEnvironment(variables))
        .withMessageContaining(named);
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void ranksWhoseHostNameIsOnLoopbackAreFoundAtTheHostsOtherAddresses(String provider)
      throws Exception {
    int port = Ranks.freeAddress().getPort();
    InetAddress byName = InetAddress.getByAddress("node0", new byte[] {127, 0, 1, 1});
    InetAddress fromElsewhere = InetAddress.ofLiteral("127.0.0.1");
    GroupOptions options = OPTIONS.withDevices(DeviceOptions.DEFAULT.withProviders(provider));

    Ranks.inParallel(
        3,
        rank -> {
          InetAddress host = rank < 2 ? byName : fromElsewhere;
          try (Group group =
              Group.open(Job.of(rank, 3, new InetSocketAddress(host, port)), options)) {
            assertThat(group.endpoint().address(1).getAddress()).isEqualTo(host);
            new Exercise(Collective.ALL_TO_ALL, 3, 9000, 0, false).run(group);
          }
          return true;
        });
  }

  @Test
  void aSilentRankGetsTheWholePatienceByDefault() {
    DeviceOptions devices = DeviceOptions.DEFAULT.withPatience(Duration.ofSeconds(70));

    assertThat(GroupOptions.DEFAULT.withDevices(devices).timeout().dividedBy(2)).hasSeconds(70);
  }

  @Test
  void ranksListenOnTheFreePortsOfTheirRange() throws Exception {
    try (Listener taken = Rdma.listen(Ranks.ANY_PORT)) {
      int first = taken.address().getPort();
      try (Ranks ranks = new Ranks(6, Ranks.OPTIONS.withPorts(first, first + 99))) {
        ranks.run(Group::barrier);

        assertThat(ranks.call(group -> group.endpoint().address(group.rank()).getPort()))
            .doesNotHaveDuplicates()
            .allSatisfy(port -> assertThat(port).isBetween(first + 1, first + 99));
      }
      assertThatThrownBy(
              () -> Group.open(Ranks.jobs(1).apply(0), Ranks.OPTIONS.withPorts(first, first)))
          .hasFieldOrPropertyWithValue("reason", RdmaException.Reason.ADDRESS_IN_USE);
    }
  }

  @Test
  void aRankPassesOverAPortThatATcpServerHas() throws Exception {
    try (ServerSocket server = new ServerSocket(0, 1, Ranks.LOOPBACK)) {
      int first = server.getLocalPort();
      try (Ranks ranks = new Ranks(1, Ranks.OPTIONS.withPorts(first, first + 99))) {
        assertThat(ranks.groups.getFirst().endpoint().address(0).getPort()).isGreaterThan(first);
      }
    }
  }
}
