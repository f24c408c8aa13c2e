package io.verbs4j.fabric;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.DeviceOptions;
import io.verbs4j.channel.SharedSecret;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class AggregatorTest {
  private static final AggregatorOptions PLAIN = AggregatorOptions.DEFAULT;
  private static final SharedSecret SECRET = SharedSecret.of("open sesame");

  @Test
  @Tag("OFF-3")
  @Tag("SH-4")
  void allRanksAgreeByTypeAndSizeOnWhatTheWholeTreeCarries() throws Exception {
    try (Aggregator root =
            Aggregator.start(
                Ranks.ANY_PORT, PLAIN.withTypes(Set.of(DataType.INT64, DataType.FLOAT)));
        Aggregator small =
            Aggregator.start(Ranks.ANY_PORT, PLAIN.withParent(root.address()).withMaxBytes(800));
        Ranks ranks =
            new Ranks(4, Ranks.OPTIONS.withAggregators(List.of(small.address(), root.address())))) {
      ranks.run(group -> {
        assertThat(group.carrier(Collective.ALLREDUCE, DataType.INT64, 100))
            .isEqualTo("aggregation");
        assertThat(group.carrier(Collective.ALLREDUCE, DataType.INT64, 101)).isEqualTo("software");
        assertThat(group.carrier(Collective.ALLREDUCE, DataType.INT32, 1)).isEqualTo("software");
        assertThat(group.carrier(Collective.ALLGATHER, DataType.INT64, 1)).isEqualTo("software");
        assertThat(group.carrier(Collective.BARRIER, DataType.INT8, 0)).isEqualTo("aggregation");
        new Exercise(Collective.ALLREDUCE, 4, 100, 0, false).run(group);
        new Exercise(Collective.ALLREDUCE, 4, 101, 0, false).run(group);
      });

      assertThat(root.usage().bytesReduced()).isEqualTo(3 * 800);
    }
  }

  @Test
  void aTreeCarriesEveryBuiltInReductionAndLeavesAFunctionAndAScanToSoftware() throws Exception {
    try (Aggregator root = Aggregator.start(Ranks.ANY_PORT, PLAIN);
        Ranks ranks = new Ranks(3, at(root.address()))) {
      ranks.run(group -> {
        short[] gradients = {BFloat16.fromFloat(group.rank())};
        int[] best = {group.rank() % 2, group.rank()};
        long[] last = {group.rank()};
        Data both = Data.of(gradients, DataType.BFLOAT16);
        group.allreduce(both, both, Reduction.AVERAGE);
        group.allreduce(best, Reduction.MAX_LOCATION);
        group.allreduce(last, Operator.ordered(1, (left, right) -> left.copyFrom(right)));
        group.scan(Data.of(last), Data.of(last), Reduction.SUM);

        assertThat(BFloat16.toFloat(gradients[0])).isEqualTo(1);
        assertThat(best).containsExactly(1, 1);
        assertThat(last).containsExactly(2L * (group.rank() + 1));
      });

      assertThat(root.usage().bytesReduced()).isEqualTo(3 * (2 + 8));
    }
  }

  @Test
  void jobsShareATreeUpToItsQuotaAndLeaveNothingBehind() throws Exception {
    try (Tree tree = new Tree(PLAIN.withMaxJobs(2), PLAIN)) {
      try (Ranks first = new Ranks(2, tree.options());
          Ranks second = new Ranks(3, tree.options())) {
        assertDeclined(_ -> tree.options(), "quota of 2 jobs");
        Ranks.inParallel(
            2,
            job -> {
              (job == 0 ? first : second)
                  .run(new Exercise(Collective.ALLREDUCE, 2 + job, 300_000, 0, true)::run);
              return true;
            });
        assertThat(tree.root.usage().jobs()).isEqualTo(2);
        assertThat(tree.root.usage().bytesReduced()).isEqualTo(2 * 2 * 8 * 300_000);
      }

      long deadline = System.nanoTime() + Ranks.PATIENCE.toNanos();
      while (tree.root.usage().connections() > 0 && System.nanoTime() - deadline < 0) {
        Thread.sleep(5);
      }
      assertThat(tree.root.usage())
          .extracting("jobs", "connections", "failed")
          .containsExactly(0, 0, 0L);
    }
  }

  @Test
  void aJobAboveItsQuotaOfConnectionsGetsSoftware() throws Exception {
    try (Aggregator root = Aggregator.start(Ranks.ANY_PORT, PLAIN.withMaxConnections(2))) {
      assertDeclined(_ -> at(root.address()), "quota of 2 connections");
    }
  }

  @Test
  void oneUnreachableLeafMeansSoftwareForAll() throws Exception {
    try (Aggregator root = Aggregator.start(Ranks.ANY_PORT, PLAIN)) {
      InetSocketAddress nobody = Ranks.freeAddress();
      GroupOptions options = Ranks.OPTIONS.withAggregators(List.of(root.address(), nobody));

      assertDeclined(_ -> options, nobody.getPort() + " cannot be reached");
    }
  }

  @Test
  void anUnreachableParentIsNamed() throws Exception {
    InetSocketAddress nobody = Ranks.freeAddress();
    try (Aggregator leaf = Aggregator.start(Ranks.ANY_PORT, PLAIN.withParent(nobody))) {
      assertDeclined(_ -> at(leaf.address()), nobody.getPort() + " cannot be reached");
    }
  }

  @Test
  void aServerThatNeverAnswersMeansSoftware() throws Exception {
    try (ServerSocket mute = new ServerSocket(0, 8, Ranks.LOOPBACK)) {
      GroupOptions options =
          at((InetSocketAddress) mute.getLocalSocketAddress())
              .withDevices(DeviceOptions.DEFAULT.withProviders("iwarp"))
              .withTimeout(Duration.ofSeconds(4));

      assertDeclined(_ -> options, ":" + mute.getLocalPort());
    }
  }

  @Test
  void anUnknownHostMeansSoftware() throws Exception {
    assertDeclined(_ -> at(InetSocketAddress.createUnresolved("nowhere", 1)), "nowhere is unknown");
  }

  @Test
  void twoRootsAreNotMistakenForATree() throws Exception {
    try (Aggregator one = Aggregator.start(Ranks.ANY_PORT, PLAIN);
        Aggregator other = Aggregator.start(Ranks.ANY_PORT, PLAIN)) {
      GroupOptions options = Ranks.OPTIONS.withAggregators(List.of(one.address(), other.address()));

      assertDeclined(_ -> options, "not one tree");
    }
  }

  @Test
  void ranksThatDoNotAllAskForOffloadGetSoftware() throws Exception {
    try (Tree tree = new Tree(PLAIN)) {
      assertDeclined(rank -> rank == 1 ? Ranks.OPTIONS : tree.options(), "same offload provider");
    }
  }

  @Test
  void onlyThoseWhoProveTheSecretAreAdmitted() throws Exception {
    try (Tree tree = new Tree(PLAIN.withSecret(SECRET));
        Tree split =
            new Tree(PLAIN.withSecret(SharedSecret.of("other")), PLAIN.withSecret(SECRET));
        Ranks ranks = new Ranks(2, tree.options().withSecret(SECRET))) {
      assertThat(ranks.call(group -> group.carrier(Collective.BARRIER, DataType.INT8, 0)))
          .containsOnly("aggregation");
      assertDeclined(_ -> tree.options(), "only the listening end has a shared secret");
      assertDeclined(
          _ -> split.options().withSecret(SECRET),
          split.root.address().getPort() + " cannot be used");
      assertThat(split.root.usage().groups()).isZero();
    }
  }

  @Test
  @Tag("OFF-3")
  void aStoppedAggregatorIsNamedAndNothingIsRetriedInSoftware() throws Exception {
    try (Tree tree = new Tree(PLAIN);
        Ranks ranks = new Ranks(4, tree.options())) {
      tree.root.close();

      assertThat(tree.root.awaitClose(Ranks.PATIENCE)).isTrue();
      assertThat(ranks.failures(Group::barrier))
          .allSatisfy(failure ->
              assertThat(failure)
                  .hasMessageEndingWith(tree.root.address().getPort() + " was stopped"));
    }
  }

  private static GroupOptions at(InetSocketAddress aggregator) {
    return Ranks.OPTIONS.withAggregators(List.of(aggregator));
  }

  private static void assertDeclined(IntFunction<GroupOptions> options, String why)
      throws Exception {
    try (Ranks ranks = new Ranks(3, options)) {
      ranks.run(group -> {
        List<Event> events = Ranks.events(group);
        assertThat(events)
            .extracting(Event::type)
            .containsExactly(Event.Type.NOTIFY, Event.Type.JOIN_COMPLETE);
        assertThat(events.getFirst().text()).contains(why);
        assertThat(group.carrier(Collective.ALLREDUCE, DataType.INT64, 1)).isEqualTo("software");
        new Exercise(Collective.ALLREDUCE, 3, 10, 0, false).run(group);
      });
    }
  }
}
