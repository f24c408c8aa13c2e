package io.verbs4j.fabric;

import static io.verbs4j.fabric.Group.ANY_SOURCE;
import static io.verbs4j.fabric.Group.ANY_TAG;
import static io.verbs4j.fabric.Reduction.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Each kind of operation, in a form that no rank can repeat for long without all the others. */
enum Routine {
  SEND,
  RECEIVE,
  RECEIVE_ANY,
  PROBE,
  SEND_RECEIVE,
  INTO_GROUP_MEMORY,
  FUTURES,
  GATHER,
  SCATTER,
  ALLGATHER,
  ALL_TO_ALL,
  REDUCE_SCATTER,
  SCAN,
  EXCLUSIVE_SCAN,
  AVERAGE,
  ORDERED,
  SPLIT;

  private static final int LONG = 10_000;
  private static final int MOST_ROUNDS = 5000;

  /** Repeats each on a group and a thread of its own, until it fails. */
  static Map<Routine, CollectiveException> repeatAll(Group world, Consumer<Routine> afterEach)
      throws Exception {
    Routine[] all = values();
    List<Group> groups = new ArrayList<>();
    while (groups.size() < all.length) {
      groups.add(world.split(0, 0));
    }
    List<CollectiveException> thrown =
        Ranks.inParallel(
            all.length,
            i ->
                catchThrowableOfType(
                    CollectiveException.class,
                    () -> all[i].repeat(groups.get(i), () -> afterEach.accept(all[i]))));
    Map<Routine, CollectiveException> failures = new EnumMap<>(Routine.class);
    IntStream.range(0, all.length).forEach(i -> failures.put(all[i], thrown.get(i)));
    return failures;
  }

  /** The pauses leave the CPUs to many threads. */
  void repeat(Group group, Runnable afterEach) throws Exception {
    for (int round = 0; round < MOST_ROUNDS; round++) {
      run(group);
      afterEach.run();
      Thread.sleep(10);
    }
  }

  void run(Group group) throws Exception {
    int rank = group.rank();
    int next = (rank + 1) % group.size();
    int previous = (rank + group.size() - 1) % group.size();
    int[] counts = IntStream.range(0, group.size()).map(i -> i * LONG).toArray();
    int[] values = IntStream.range(0, LONG).map(i -> i + rank).toArray();
    int[] got = new int[LONG];
    Data out = Data.of(values);
    Data in = Data.of(got);
    Data own = Data.of(new int[counts[rank]]);
    Data all = Data.of(new int[IntStream.of(counts).sum()]).sliced(counts);
    switch (this) {
      case SEND -> {
        CompletableFuture<Envelope> received = group.async().receive(in, previous, 1);
        group.send(out, next, 1);
        await(received);
      }
      case RECEIVE, RECEIVE_ANY, PROBE -> {
        CompletableFuture<Void> sent = group.async().send(out, next, 1);
        if (this == PROBE) {
          group.probe(previous, ANY_TAG);
        }
        group.receive(in, this == RECEIVE_ANY ? ANY_SOURCE : previous, 1);
        await(sent);
      }
      case SEND_RECEIVE -> group.sendReceive(out, next, 1, in, previous, 1);
      case INTO_GROUP_MEMORY -> {
        MemorySegment memory = group.allocate(8L * LONG);
        Data both = Data.of(memory.copyFrom(out.segment()), DataType.INT32);
        group.sendReceive(both.range(0, LONG), next, 1, both.range(LONG, LONG), previous, 1);
        MemorySegment.copy(memory, ValueLayout.JAVA_INT, 4L * LONG, got, 0, LONG);
        group.free(memory);
      }
      case FUTURES -> await(group.async().sendReceive(out, next, 1, in, previous, 1));
      case GATHER -> group.gather(own, all, 0);
      case SCATTER -> group.scatter(all, own, 0);
      case ALLGATHER -> group.allgather(own, all);
      case ALL_TO_ALL -> group.allToAll(all, Data.of(new int[counts[rank] * group.size()]));
      case REDUCE_SCATTER -> group.reduceScatter(all, own, SUM);
      case SCAN -> group.scan(out, in, SUM);
      case EXCLUSIVE_SCAN -> group.exclusiveScan(out, in, SUM);
      case AVERAGE -> group.allreduce(values, Reduction.AVERAGE);
      case ORDERED -> group.allreduce(values, Operator.ordered(1, (_, _) -> {}));
      case SPLIT -> group.split(0, -rank).close();
    }
    if (compareTo(FUTURES) <= 0) {
      assertThat(got).isEqualTo(IntStream.range(0, LONG).map(i -> i + previous).toArray());
    }
  }

  private static void await(CompletableFuture<?> future) throws Exception {
    try {
      future.get();
    } catch (ExecutionException e) {
      throw (Exception) e.getCause();
    }
  }
}
