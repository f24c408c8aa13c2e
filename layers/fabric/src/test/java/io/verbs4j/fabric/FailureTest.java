package io.verbs4j.fabric;

import static io.verbs4j.fabric.GroupTest.ints;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.fabric.CollectiveException.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks that disagree, leave or give up. Those that die are in {@link ProcessTest}. */
class FailureTest {
  @ParameterizedTest
  @CsvSource({
    "false, operation, BROADCAST, INT32, SUM, 2",
    "false, type, ALLREDUCE, FLOAT, SUM, 2",
    "false, count, ALLREDUCE, INT32, SUM, 100000",
    "false, reduction, ALLREDUCE, INT32, MAX, 2",
    "true, operation, BROADCAST, INT32, SUM, 2",
    "true, operation, ALLGATHER, INT32, SUM, 2",
    "true, type, ALLREDUCE, FLOAT, SUM, 2",
    "true, count, ALLREDUCE, INT32, SUM, 3",
    "true, count, ALLREDUCE, INT32, SUM, 100000"
  })
  void ranksThatDisagreeAreAllToldOnWhat(
      boolean offload,
      String subject,
      Collective odd,
      DataType type,
      Reduction reduction,
      int count)
      throws Exception {
    try (Tree tree = new Tree(AggregatorOptions.DEFAULT.withMaxBytes(1024));
        Ranks ranks = new Ranks(3, offload ? tree.options() : Ranks.OPTIONS)) {
      List<CollectiveException> failures =
          ranks.failures(group -> {
            if (group.rank() == 2) {
              MemorySegment input = MemorySegment.ofArray(new byte[4 * count]);
              MemorySegment output =
                  MemorySegment.ofArray(new byte[4 * count * odd.outputSlices(3, false)]);
              group.run(odd, input, output, type, reduction, 0);
            } else {
              group.allreduce(ints(1, 2), ints(0, 0), DataType.INT32, Reduction.SUM);
            }
          });

      assertThat(failures)
          .allSatisfy(failure -> {
            assertThat(failure)
                .hasMessageContainingAll("ranks disagree on the " + subject, "rank 2");
            assertThat(failure.reason()).isEqualTo(Reason.MISMATCH);
          });
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void whatALeaverFinishedSucceedsEverywhereAndTheNextOperationNamesIt(boolean offload)
      throws Exception {
    try (Tree tree = new Tree(AggregatorOptions.DEFAULT);
        Ranks ranks = new Ranks(5, offload ? tree.options() : Ranks.OPTIONS)) {
      for (int leaver = 0; leaver < 5; leaver++) {
        int gone = leaver;
        ranks.run(world -> {
          try (Group group = world.endpoint().join(world.endpoint().allRanks(), null)) {
            group.awaitJoin();
            new Exercise(Collective.BROADCAST, 5, 100_000, gone, false).run(group);
            if (group.rank() != gone) {
              assertThatThrownBy(group::barrier).hasMessage("rank " + gone + " has left the group");
            }
          }
        });
      }
    }
  }

  @Test
  @Tag("COLL-5")
  void aFailureEndsEachPostedOperationOnceAndIsAnErrorEvent() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      Group group = ranks.groups.getFirst();
      Ranks.events(group);
      group.postBarrier(1);
      group.postBarrier(2);

      ranks.groups.getLast().close();
      assertThatThrownBy(() -> group.endpoint().events().await(Ranks.PATIENCE))
          .isInstanceOf(PendingErrorException.class);
      group.postBarrier(3);

      List<String> ended = new ArrayList<>();
      group
          .endpoint()
          .completions()
          .poll((_, id, why) -> ended.add(id + " " + why.reason() + " " + why.rank()), 9);
      assertThat(ended).containsExactly("1 PEER_LEFT 1", "2 PEER_LEFT 1", "3 PEER_LEFT 1");
      assertThat(group.endpoint().events().readError().source()).isSameAs(group);
    }
  }

  @Test
  void aRankThatNeverCallsTimesTheOthersOut() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS.withTimeout(Duration.ofSeconds(3)))) {
      assertThatThrownBy(ranks.groups.getFirst()::barrier)
          .hasMessage("BARRIER made no progress for 3000 ms at rank 0, which waited for rank 1");
    }
  }

  @Test
  void anInterruptFailsTheGroupEverywhere() throws Exception {
    try (Ranks ranks = new Ranks(3, Ranks.OPTIONS)) {
      ranks.groups.get(0).postBarrier(1);
      Thread.currentThread().interrupt();

      assertThatThrownBy(ranks.groups.get(1)::barrier).isInstanceOf(InterruptedException.class);
      // Rank 1 has done its part, so until rank 0 has heard, rank 2 could rightly get through.
      List<CollectiveException> heard = new ArrayList<>();
      ranks
          .groups
          .get(0)
          .endpoint()
          .completions()
          .await((_, _, why) -> heard.add(why), 1, Ranks.PATIENCE);
      assertThat(heard).singleElement().extracting("reason").isEqualTo(Reason.ABANDONED);
      assertThat(ranks.failures(Group::barrier))
          .allSatisfy(
              failure -> assertThat(failure).hasMessageContaining("rank 1 was interrupted"));
    }
  }

  @Test
  void andSoItDoesInEveryKindOfOperation() throws Exception {
    try (Ranks ranks = new Ranks(4, Ranks.OPTIONS)) {
      for (Routine routine : Routine.values()) {
        // An interrupt ends only the wait for a future. Its operation goes on until the close.
        boolean goesOn = routine == Routine.FUTURES;
        CountDownLatch interrupted = new CountDownLatch(1);
        ranks.run(world -> {
          try (Group group = world.split(0, 0)) {
            routine.run(group);
            world.barrier();
            if (group.rank() == 1) {
              Thread.currentThread().interrupt();
              assertThatThrownBy(() -> routine.run(group))
                  .as("%s", routine)
                  .isInstanceOf(InterruptedException.class);
              return;
            }
            interrupted.await();
            assertThatThrownBy(() -> routine.repeat(group, () -> {}))
                .as("%s", routine)
                .isInstanceOfSatisfying(
                    CollectiveException.class,
                    failure ->
                        assertThat(failure.reason()).as("%s", routine).isEqualTo(Reason.ABANDONED))
                .hasMessageStartingWith(
                    goesOn ? "rank 1 closed the group" : "rank 1 was interrupted");
          } finally {
            if (world.rank() == 1) {
              interrupted.countDown();
            }
          }
        });
      }
    }
  }

  @Test
  void aSplitThatIsStillJoiningFailsWithItsGroup() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      Group first = ranks.groups.getFirst();
      Group second = ranks.groups.getLast();
      // Joins take turns, so this one keeps the higher rank from dialling for the split.
      second.endpoint().join(second.endpoint().allRanks(), null);
      CompletableFuture<Group> waiting = first.async().split(0, 0);
      CompletableFuture<Group> heldUp = second.async().split(0, 0);
      ranks.run(Group::barrier);

      Thread.currentThread().interrupt();
      assertThatThrownBy(second::barrier).isInstanceOf(InterruptedException.class);

      assertThatThrownBy(waiting::get).cause().hasMessageContaining("rank 1 was interrupted");
      assertThatThrownBy(heldUp::get).cause().hasMessageContaining("rank 1 was interrupted");
    }
  }

  @Test
  void aUsersFunctionThatThrowsOrCallsTheGroupFailsItEverywhere() throws Exception {
    try (Ranks ranks = new Ranks(3, Ranks.OPTIONS)) {
      assertThat(
              ranks.failures(group ->
                  group.allreduce(new int[1], Operator.ordered(1, (_, _) -> group.close()))))
          .allSatisfy(failure ->
              assertThat(failure).hasMessageContainingAll("rank 0 failed", "cannot call"));
    }
  }

  @Test
  void closingWakesABlockedCallAndASecondCallerIsRefused() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      Group group = ranks.groups.getFirst();

      List<Throwable> thrown =
          Ranks.inParallel(
              2,
              _ -> {
                try (group) {
                  group.barrier();
                  return null;
                } catch (CollectiveException | IllegalStateException e) {
                  return e;
                }
              });

      assertThat(thrown)
          .extracting(Throwable::getMessage)
          .satisfiesExactlyInAnyOrder(
              message -> assertThat(message).contains("another thread"),
              message -> assertThat(message).contains("rank 0 closed the group"));
      assertThatIllegalStateException().isThrownBy(group::barrier).withMessageContaining("closed");
    }
  }

  @Test
  void freeingTheBufferOfAPostedOperationFailsItAndCrashesNothing() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      ranks.groups.getFirst().postBarrier(1);
      try (Arena arena = Arena.ofShared()) {
        ranks.groups.getFirst().postBroadcast(2, arena.allocate(64), DataType.INT8, 0);
      }

      assertThatThrownBy(
              () -> {
                ranks.groups.getLast().barrier();
                ranks.groups.getLast().broadcast(ints(new int[16]), DataType.INT8, 0);
              })
          .isInstanceOf(CollectiveException.class)
          .hasMessageContaining("rank 0 failed");
    }
  }

  @Test
  void closingOnAnInterruptedThreadSaysGoodbyeAndKeepsTheFlag() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      Thread.currentThread().interrupt();
      ranks.groups.getFirst().close();

      assertThat(Thread.interrupted()).isTrue();
      assertThatThrownBy(ranks.groups.getLast()::barrier).hasMessage("rank 0 has left the group");
    }
  }
}
