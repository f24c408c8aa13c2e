package io.verbs4j.fabric;

import static io.verbs4j.fabric.DataType.INT32;
import static io.verbs4j.fabric.DataType.INT64;
import static io.verbs4j.fabric.Reduction.SUM;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.sun.management.ThreadMXBean;
import io.verbs4j.DeviceOptions;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Operations over real connections. */
class GroupTest {
  @ParameterizedTest
  @CsvSource({
    "shm,1,false",
    "shm,5,false",
    "iwarp,3,false",
    "roce,3,false",
    "shm,5,true",
    "iwarp,3,true",
    "roce,3,true"
  })
  @Tag("COLL-6")
  @Tag("SH-4")
  void everyCollectiveGivesItsResult(String provider, int size, boolean offload) throws Exception {
    DeviceOptions devices = DeviceOptions.DEFAULT.withProviders(provider);
    try (Tree tree = new Tree(AggregatorOptions.DEFAULT.withDevices(devices));
        Ranks ranks =
            new Ranks(size, (offload ? tree.options() : Ranks.OPTIONS).withDevices(devices))) {
      ranks.run(group -> {
        for (Collective collective : Collective.values()) {
          for (int count : new int[] {0, 3, 70_001}) {
            new Exercise(collective, size, count, size / 2, count % 2 == 1).run(group);
          }
        }
      });

      assertThat(tree.root.usage().bytesReduced()).isEqualTo(offload ? 2 * 2 * 8 * 70_004 : 0);
    }
  }

  @Test
  @Tag("COLL-6")
  @Tag("COLL-7")
  void eachMethodRunsItsOwnCollectiveBlockingOrPosted() throws Exception {
    try (Ranks ranks = new Ranks(3, Ranks.OPTIONS)) {
      ranks.run(group -> {
        int rank = group.rank();
        MemorySegment own = ints(1, 5, 9);
        MemorySegment one = ints(rank + 10);
        int[][] expected = {
          {1},
          {3, 15, 27},
          rank == 2 ? new int[] {3, 15, 27} : new int[3],
          {3 + 12 * rank},
          rank == 1 ? new int[] {10, 11, 12} : new int[3],
          {10, 11, 12},
          {1 + 4 * rank},
          {1 + 4 * rank, 1 + 4 * rank, 1 + 4 * rank}
        };
        int[][] got = blank(expected, rank);
        group.barrier();
        group.broadcast(ints(got[0]), INT32, 1);
        group.allreduce(own, ints(got[1]), INT32, SUM);
        group.reduce(own, ints(got[2]), INT32, SUM, 2);
        group.reduceScatter(own, ints(got[3]), INT32, SUM);
        group.gather(one, ints(got[4]), INT32, 1);
        group.allgather(one, ints(got[5]), INT32);
        group.scatter(own, ints(got[6]), INT32, 0);
        group.allToAll(own, ints(got[7]), INT32);
        assertThat(got).isDeepEqualTo(expected);

        got = blank(expected, rank);
        group.postBarrier(0);
        group.postBroadcast(1, ints(got[0]), INT32, 1);
        group.postAllreduce(2, own, ints(got[1]), INT32, SUM);
        group.postReduce(3, own, ints(got[2]), INT32, SUM, 2);
        group.postReduceScatter(4, own, ints(got[3]), INT32, SUM);
        group.postGather(5, one, ints(got[4]), INT32, 1);
        group.postAllgather(6, one, ints(got[5]), INT32);
        group.postScatter(7, own, ints(got[6]), INT32, 0);
        group.postAllToAll(8, own, ints(got[7]), INT32);
        assertThat(successes(group, 9)).isEqualTo(LongStream.range(0, 9).boxed().toList());
        assertThat(got).isDeepEqualTo(expected);
      });
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag("COLL-5")
  @Tag("SH-5")
  void aBarrierEndsNowhereUntilAllHaveEnteredAndThenOnceEverywhere(boolean offload)
      throws Exception {
    try (Tree tree = new Tree(AggregatorOptions.DEFAULT);
        Ranks ranks = new Ranks(4, offload ? tree.options() : Ranks.OPTIONS)) {
      List<Group> early = ranks.groups.subList(0, 3);
      early.forEach(group -> group.postBarrier(7));
      for (Group group : early) {
        assertThat(group.endpoint().completions().await((_, _, _) -> {}, 1, Duration.ofMillis(100)))
            .isZero();
      }

      ranks.groups.get(3).postBarrier(7);

      // One thread serves all four, so the others' parts run in the background.
      for (Group group : ranks.groups) {
        assertThat(successes(group, 1)).containsExactly(7L);
        assertThat(group.endpoint().completions().poll((_, _, _) -> {}, 1)).isZero();
      }
    }
  }

  @Test
  void postingIsBoundedUntilCompletionsArePolled() throws Exception {
    try (Ranks ranks = new Ranks(1, Ranks.OPTIONS)) {
      Group group = ranks.groups.getFirst();
      LongStream.range(0, Group.DEPTH).forEach(group::postBarrier);

      assertThat(group.tryPost(0, Collective.BARRIER, ints(), ints(), INT32, SUM, 0)).isFalse();
      assertThatIllegalStateException().isThrownBy(() -> group.postBarrier(0));
      assertThat(group.endpoint().completions().poll((same, _, _) -> same.postBarrier(99), 1))
          .isOne();
      assertThat(successes(group, Group.DEPTH)).endsWith(63L, 99L);
    }
  }

  @Test
  void aBlockingCallMayUseAConfinedSegmentEvenWhenItSleeps() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      ranks.run(group -> {
        try (Arena arena = Arena.ofConfined()) {
          MemorySegment value = arena.allocateFrom(JAVA_INT, 21);
          Thread.sleep(150L * group.rank());
          group.allreduce(value, value, INT32, SUM);

          assertThat(value.get(JAVA_INT, 0)).isEqualTo(42);
          assertThatIllegalArgumentException()
              .isThrownBy(() -> group.postAllreduce(1, value, value, INT32, SUM))
              .withMessageContaining("confined");
        }
      });
    }
  }

  @Test
  @Tag("COLL-8")
  void badArgumentsAreRefusedAndLeaveTheGroupWorking() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      Group group = ranks.groups.getFirst();
      MemorySegment four = ints(1, 2, 3, 4);

      assertThatIllegalArgumentException()
          .isThrownBy(() -> group.allreduce(four, ints(1), INT32, SUM))
          .withMessageContaining("the output has 4 bytes");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> group.allreduce(ints(1), ints(1), INT64, SUM))
          .withMessageContaining("whole number");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> group.postBroadcast(1, four, INT32, 2))
          .withMessageContaining("no root 2");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> group.allreduce(four, four.asReadOnly(), INT32, SUM))
          .withMessageContaining("read-only");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> group.allgather(four.asSlice(8), four, INT32))
          .withMessageContaining("overlap");
      ranks.run(new Exercise(Collective.ALLREDUCE, 2, 4, 0, false)::run);
    }
  }

  @Test
  @Tag("COLL-8")
  @Tag("COLL-9")
  void theCodesAreLibfabrics() {
    assertThat(Stream.of(Collective.values()).map(value -> value.code() + value.name()))
        .containsExactly(
            "0BARRIER",
            "1BROADCAST",
            "2ALL_TO_ALL",
            "3ALLREDUCE",
            "4ALLGATHER",
            "5REDUCE_SCATTER",
            "6REDUCE",
            "7SCATTER",
            "8GATHER",
            "-1SCAN",
            "-1EXCLUSIVE_SCAN");
    assertThat(Stream.of(Reduction.values()).map(value -> value.code() + value.name()))
        .containsExactly(
            "0MIN",
            "1MAX",
            "2SUM",
            "3PRODUCT",
            "4LOGICAL_OR",
            "5LOGICAL_AND",
            "6BITWISE_OR",
            "7BITWISE_AND",
            "8LOGICAL_XOR",
            "9BITWISE_XOR",
            "-1AVERAGE",
            "-1MIN_LOCATION",
            "-1MAX_LOCATION");
    assertThat(Stream.of(DataType.values()).map(value -> value.code() + value.name()))
        .containsExactly(
            "0INT8",
            "1UINT8",
            "2INT16",
            "3UINT16",
            "4INT32",
            "5UINT32",
            "6INT64",
            "7UINT64",
            "8FLOAT",
            "9DOUBLE",
            "16FLOAT16",
            "17BFLOAT16");
  }

  @Test
  void connectionsAreMadeWhenAnOperationNeedsThem() throws Exception {
    try (Ranks ranks = new Ranks(8, Ranks.OPTIONS)) {
      ranks.run(Group::barrier);
      assertThat(ranks.call(Group::connections)).containsOnly(3);

      ranks.run(new Exercise(Collective.ALL_TO_ALL, 8, 1000, 0, false)::run);
      assertThat(ranks.call(Group::connections)).containsOnly(7);
    }
  }

  @Test
  @Tag("COLL-4")
  void theSequenceNumberWrapsAndNothingIsAllocated() throws Exception {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    int rounds = 7;
    int operations = 10_000;
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      ranks.run(group -> {
        int[] value = new int[2];
        MemorySegment buffer = ints(value);
        long least = Long.MAX_VALUE;
        long sum = 0;
        for (int round = 0; round < rounds; round++) {
          long before = threads.getCurrentThreadAllocatedBytes();
          for (int i = 0; i < operations; i++) {
            value[0] = i;
            group.allreduce(buffer, buffer, INT32, SUM);
            sum += value[0];
          }
          least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertThat(sum).isEqualTo((long) rounds * operations * (operations - 1));
        assertThat(least).as("bytes in the best round").isLessThan(operations);
      });
    }
  }

  static MemorySegment ints(int... values) {
    return MemorySegment.ofArray(values);
  }

  /** The ids of the next completions. */
  static List<Long> successes(Group group, int count) throws InterruptedException {
    List<Long> ids = new ArrayList<>();
    Completions.Handler handler =
        (source, id, failure) -> {
          assertThat(failure).isNull();
          assertThat(source).isSameAs(group);
          ids.add(id);
        };
    while (ids.size() < count) {
      assertThat(group.endpoint().completions().await(handler, count - ids.size(), Ranks.PATIENCE))
          .isPositive();
    }
    return ids;
  }

  /** Zeros in the shape of the results, but for the buffer to broadcast, which holds the rank. */
  static int[][] blank(int[][] results, int rank) {
    int[][] blank = Stream.of(results).map(result -> new int[result.length]).toArray(int[][]::new);
    blank[0][0] = rank;
    return blank;
  }

  @Test
  void anArrayOfAnotherTypeIsRefusedUnlessItIsOrMovesAsBytes() throws Exception {
    try (Ranks ranks = new Ranks(1, Ranks.OPTIONS)) {
      Group group = ranks.groups.getFirst();
      MemorySegment floats = MemorySegment.ofArray(new float[2]);
      MemorySegment bytes = MemorySegment.ofArray(new byte[8]);

      for (DataType type : List.of(DataType.DOUBLE, INT32, DataType.INT8)) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> group.allreduce(bytes, floats, type, SUM))
            .withMessageContainingAll("output", "float[]", type.name());
        assertThatIllegalArgumentException()
            .isThrownBy(() -> group.allreduce(floats.asReadOnly(), bytes, type, SUM))
            .withMessageContaining("input");
      }
      group.allreduce(floats.asReadOnly(), bytes, DataType.FLOAT, SUM);
      group.broadcast(floats, DataType.INT8, 0);
    }
  }
}
