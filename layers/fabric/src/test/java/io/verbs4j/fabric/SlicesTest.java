package io.verbs4j.fabric;

import static io.verbs4j.fabric.Reduction.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Uneven slices that are wrong. {@link ModelTest} has those that are right. */
class SlicesTest {
  private static final int[] COUNTS = {0, 0, 1, 2, 50_000};
  private static final List<Collective> UNEVEN =
      List.of(
          Collective.GATHER,
          Collective.SCATTER,
          Collective.ALLGATHER,
          Collective.ALL_TO_ALL,
          Collective.REDUCE_SCATTER);

  @ParameterizedTest
  @ValueSource(ints = {2, 5})
  void oneCountThatDiffersIsAMismatchOnEveryRank(int size) throws Exception {
    SplittableRandom random = new SplittableRandom(size);
    try (Ranks ranks = new Ranks(size, Ranks.OPTIONS)) {
      for (int trial = 0; trial < 15; trial++) {
        Collective collective = UNEVEN.get(trial % UNEVEN.size());
        int[] counts = random.ints(size, 0, COUNTS.length).map(i -> COUNTS[i]).toArray();
        int dissenter = random.nextInt(size);
        int subject = (dissenter + random.nextInt(1, size)) % size;
        int wrong = counts[subject] > 0 && random.nextBoolean() ? 0 : counts[subject] + 1;

        ranks.run(world -> {
          int[] believed = counts.clone();
          believed[subject] = world.rank() == dissenter ? wrong : counts[subject];
          try (Group group = world.split(0, 0)) {
            world.barrier();
            assertThatThrownBy(() -> run(group, collective, believed, dissenter))
                .hasMessageStartingWith("ranks disagree on the count: in " + collective)
                .hasMessageContainingAll(" " + wrong, " " + counts[subject], "rank " + dissenter)
                .extracting("reason")
                .isEqualTo(CollectiveException.Reason.MISMATCH);
          }
        });
      }
    }
  }

  @Test
  void soAreSlicesOnOnlySomeRanks() throws Exception {
    try (Ranks ranks = new Ranks(3, Ranks.OPTIONS)) {
      List<CollectiveException> failures =
          ranks.failures(group -> {
            Data all = Data.of(new int[3]);
            group.allgather(Data.of(new int[1]), group.rank() == 1 ? all.sliced(1, 1, 1) : all);
          });

      assertThat(failures)
          .allSatisfy(failure -> assertThat(failure).hasMessageContaining("in slices of any size"));
    }
  }

  @Test
  void aSplitMatchesNoOtherCall() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      List<CollectiveException> failures =
          ranks.failures(group -> {
            if (group.rank() == 0) {
              group.split(0, 0).close();
            } else {
              group.allgather(Data.of(new int[2]), Data.of(new int[4]));
            }
          });

      assertThat(failures)
          .allSatisfy(failure -> assertThat(failure).hasMessageContaining("a split"));
    }
  }

  @Test
  void anEmptySliceTakesNoConnection() throws Exception {
    try (Ranks ranks = new Ranks(8, Ranks.OPTIONS)) {
      ranks.run(group -> {
        int[] counts = new int[8];
        counts[group.rank() ^ 1] = 1;
        group.allToAll(Data.of(new int[1]).sliced(counts), Data.of(new int[1]).sliced(counts));
      });

      assertThat(ranks.call(Group::connections)).containsOnly(3);
    }
  }

  @Test
  void whatOneRankCanSeeIsRefusedAndLeavesTheGroupWorking() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      Group group = ranks.groups.getFirst();
      Data one = Data.of(new int[1]);
      Data four = Data.of(new int[4]);
      int[] counts = {1, 2};

      refuses(() -> four.sliced(3, 2), "need 5 elements, but the buffer has 4");
      refuses(() -> four.sliced(1, -1), "cannot have -1 elements");
      refuses(() -> four.sliced(counts, new int[1]), "2 counts, but 1 starts");
      refuses(() -> Data.of(one.segment(), DataType.FLOAT), "int[]");
      refuses(() -> group.allgather(one, four.sliced(1, 1, 1)), "3 slices, but the group 2");
      refuses(() -> group.allgather(one, four.sliced(2, 1)), "1 elements in the input, but 2");
      refuses(() -> group.gather(one, four.sliced(counts, new int[] {1, 0}), 0), "slices overlap");
      refuses(() -> group.allgather(four.range(1, 1), four.sliced(counts)), "output overlap");
      refuses(() -> group.allToAll(four.sliced(counts), four.sliced(1, 3)), "output overlap");
      refuses(
          () -> group.reduceScatter(four.sliced(counts, new int[] {0, 2}), one, SUM), "end to end");
      refuses(() -> group.allreduce(four.sliced(counts), four, SUM), "is sliced");
      refuses(() -> group.allreduce(one, Data.of(new float[1]), SUM), "output of FLOAT");
      refuses(() -> group.allreduce(new int[3], Reduction.MIN_LOCATION), "which have 2");
      refuses(() -> group.gather(Data.NONE, Data.NONE, 1), "needs its type");
      refuses(() -> Operator.ordered(0, (_, _) -> {}), "not 0");
      ranks.run(Group::barrier);
    }
  }

  private static void run(Group group, Collective collective, int[] counts, int root)
      throws Exception {
    Data own = Data.of(new int[counts[group.rank()]]);
    Data all = Data.of(new int[IntStream.of(counts).sum()]).sliced(counts);
    switch (collective) {
      case GATHER -> group.gather(own, group.rank() == root ? all : Data.NONE, root);
      case SCATTER -> group.scatter(group.rank() == root ? all : Data.NONE, own, root);
      case ALLGATHER -> group.allgather(own, all);
      case ALL_TO_ALL -> group.allToAll(all, Data.of(new int[counts[group.rank()] * group.size()]));
      default -> group.reduceScatter(all, own, SUM);
    }
  }

  private static void refuses(ThrowingCallable call, String words) {
    assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(words);
  }
}
