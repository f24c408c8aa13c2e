package io.verbs4j.fabric;

import static io.verbs4j.fabric.Group.ANY_SOURCE;
import static io.verbs4j.fabric.Reduction.SUM;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The forms that return a future. */
class FutureTest {
  private static Ranks ranks;
  private static Group first;
  private static Group second;

  @BeforeAll
  static void openJob() throws Exception {
    ranks = new Ranks(2, Ranks.OPTIONS);
    first = ranks.groups.getFirst();
    second = ranks.groups.getLast();
  }

  @AfterAll
  static void closeJob() {
    ranks.close();
  }

  @Test
  void eachMethodRunsItsOwnOperationWhileNobodyDrivesItAndAsItsBlockingFormDoes() throws Exception {
    ranks.run(group -> {
      int rank = group.rank();
      Data two = Data.of(new int[] {rank + 1, rank + 10});
      Data one = two.range(0, 1);
      int[][] expected = {
        {1},
        {3, 21},
        {3 * rank, 21 * rank},
        {3 + 18 * rank},
        {1 + 2 * rank},
        {rank},
        {1 - rank, 2 - 2 * rank},
        {1, 2},
        {2 + 9 * rank},
        {1 + 9 * rank, 2 + 9 * rank},
        {2 - rank}
      };
      int[][] got = GroupTest.blank(expected, rank);
      AsyncGroup async = group.async();
      // Unlike its parts, this future's wait does nothing for them.
      CompletableFuture.allOf(
              async.barrier(),
              async.broadcast(Data.of(got[0]), 1),
              async.allreduce(two, Data.of(got[1]), SUM),
              async.reduce(two, Data.of(got[2]), SUM, 1),
              async.reduceScatter(two, Data.of(got[3]), SUM),
              async.scan(one, Data.of(got[4]), SUM),
              async.exclusiveScan(one, Data.of(got[5]), SUM),
              async.gather(one, Data.of(got[6]), 0),
              async.allgather(one, Data.of(got[7])),
              async.scatter(two, Data.of(got[8]), 1),
              async.allToAll(two, Data.of(got[9])),
              async.sendReceive(one, 1 - rank, 0, Data.of(got[10]), 1 - rank, 0))
          .get(30, SECONDS);
      assertThat(got).isDeepEqualTo(expected);

      got = GroupTest.blank(expected, rank);
      group.broadcast(Data.of(got[0]), 1);
      group.allreduce(two, Data.of(got[1]), SUM);
      group.reduce(two, Data.of(got[2]), SUM, 1);
      group.reduceScatter(two, Data.of(got[3]), SUM);
      group.scan(one, Data.of(got[4]), SUM);
      group.exclusiveScan(one, rank == 0 ? Data.NONE : Data.of(got[5]), SUM);
      group.gather(one, Data.of(got[6]), 0);
      group.allgather(one, Data.of(got[7]));
      group.scatter(two, Data.of(got[8]), 1);
      group.allToAll(two, Data.of(got[9]));
      group.sendReceive(one, 1 - rank, 0, Data.of(got[10]), 1 - rank, 0);
      assertThat(got).isDeepEqualTo(expected);
    });
  }

  @Test
  void eachKindOfArrayIsBroadcastAndReducedAsItIs() throws Exception {
    ranks.run(group -> {
      int[] ints = {group.rank()};
      long[] longs = {2L * group.rank()};
      float[] floats = {3f * group.rank()};
      double[] doubles = {4.0 * group.rank()};
      group.broadcast(ints, 1);
      group.broadcast(longs, 1);
      group.broadcast(floats, 1);
      group.broadcast(doubles, 1);
      group.allreduce(ints, SUM);
      group.allreduce(longs, SUM);
      group.allreduce(floats, SUM);
      group.allreduce(doubles, SUM);

      assertThat(List.of(ints[0], longs[0], floats[0], doubles[0]))
          .isEqualTo(List.of(2, 4L, 6f, 8.0));
    });
  }

  @Test
  void aDependentStageMayCallTheGroupAndOneThatBlocksStopsNoOperation() throws Exception {
    CountDownLatch entered = new CountDownLatch(1);
    CompletableFuture<Void> release = new CompletableFuture<>();
    int[] got = new int[1];
    CompletableFuture<Void> replied =
        second
            .async()
            .probe(0, 1)
            .thenCompose(_ -> second.async().receive(Data.of(got), 0, 1))
            .thenRun(() -> {
              entered.countDown();
              release.join();
            });
    first.send(new int[] {5}, 1, 1);
    assertThat(entered.await(30, SECONDS)).isTrue();

    CompletableFuture<Void> barrier = second.async().barrier();
    first.barrier();
    barrier.get(30, SECONDS);
    release.complete(null);
    replied.get(30, SECONDS);
    assertThat(got).containsExactly(5);
  }

  @Test
  void manyStagesMayWaitForOtherFutures() throws Exception {
    int stages = 12;
    CountDownLatch entered = new CountDownLatch(stages);
    List<CompletableFuture<Void>> all = new ArrayList<>();
    for (int i = 0; i < stages; i++) {
      all.add(
          second
              .async()
              .receive(Data.NONE, 0, 3)
              .thenRun(() -> {
                entered.countDown();
                CompletableFuture.allOf(second.async().receive(Data.NONE, 0, 4)).join();
              }));
      first.send(Data.NONE, 1, 3);
    }
    assertThat(entered.await(30, SECONDS)).isTrue();
    for (int i = 0; i < stages; i++) {
      first.send(Data.NONE, 1, 4);
    }

    CompletableFuture.allOf(all.toArray(CompletableFuture<?>[]::new)).get(30, SECONDS);
  }

  @Test
  void aTimeoutStopsAnyOtherOperationByFailingItsGroup() throws Exception {
    List<Group> groups = ranks.call(world -> world.split(0, 0));
    try (Group sender = groups.getFirst();
        Group receiver = groups.getLast()) {
      Data message = Data.of(new int[100_000]);
      CompletableFuture<Void> sent = sender.async().send(message, 1, 0);
      receiver.probe(0, 0);

      assertThatThrownBy(sent.orTimeout(1, MILLISECONDS)::join)
          .hasCauseInstanceOf(TimeoutException.class);
      assertThatThrownBy(() -> receiver.receive(message, 0, 0))
          .hasMessageContaining("rank 0 gave up");
    }
  }

  @Test
  void splitsOfTwoGroupsJoinInTheOrderOfTheCallsWhicheverGathersFirst() throws Exception {
    try (Ranks four = new Ranks(4, Ranks.OPTIONS)) {
      four.run(world -> {
        try (Group other = world.split(0, -world.rank())) {
          for (int round = 0; round < 10; round++) {
            CompletableFuture<Group> one = world.async().split(0, 0);
            CompletableFuture<Group> two = other.async().split(0, 0);
            try (Group same = one.get();
                Group reversed = two.get()) {
              assertThat(same.rank() + reversed.rank()).isEqualTo(3);
            }
          }
        }
      });
    }
  }

  @Test
  void aReceiveThatIsCancelledOrTimesOutTakesNoMessage() throws Exception {
    int[] untouched = new int[1];
    CompletableFuture<Envelope> cancelled = second.async().receive(Data.of(untouched), 0, 2);
    CompletableFuture<Envelope> late =
        second.async().receive(Data.of(untouched), ANY_SOURCE, 2).orTimeout(1, MILLISECONDS);
    int[] got = new int[1];
    CompletableFuture<Envelope> patient = second.async().receive(Data.of(got), 0, 2);

    assertThat(cancelled.cancel(false)).isTrue();
    assertThatThrownBy(late::join).hasCauseInstanceOf(TimeoutException.class);
    assertThatThrownBy(() -> patient.get(1, MILLISECONDS)).isInstanceOf(TimeoutException.class);
    Thread.currentThread().interrupt();
    assertThatThrownBy(patient::get).isInstanceOf(InterruptedException.class);
    first.send(new int[] {6}, 1, 2);
    Thread.currentThread().interrupt();
    patient.join();

    assertThat(Thread.interrupted()).isTrue();
    assertThat(cancelled).isCancelled();
    assertThat(patient.cancel(true)).isFalse();
    assertThat(untouched).containsExactly(0);
    assertThat(got).containsExactly(6);
  }

  @Test
  void aCollectiveCannotBeCancelledAndTakesNoConfinedMemory() throws Exception {
    CompletableFuture<Void> barrier = first.async().barrier();

    assertThat(barrier.cancel(true)).isFalse();
    second.barrier();
    barrier.get();
    try (Arena arena = Arena.ofConfined()) {
      Data confined = Data.of(arena.allocate(8), DataType.INT8);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> first.async().broadcast(confined, 0).join())
          .withMessageContaining("confined");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> first.async().receive(confined, 0, 0).join())
          .withMessageContaining("confined");
    }
  }
}
