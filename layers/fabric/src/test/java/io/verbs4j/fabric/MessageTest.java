package io.verbs4j.fabric;

import static io.verbs4j.fabric.Group.ANY_SOURCE;
import static io.verbs4j.fabric.Group.ANY_TAG;
import static io.verbs4j.fabric.Group.NO_RANK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.Hub;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tagged messages between two ranks, which one thread drives. */
class MessageTest {
  private static final int LONG = 100_000;
  private static Ranks ranks;

  private Group first;
  private Group second;

  @BeforeAll
  static void openJob() throws Exception {
    ranks = new Ranks(2, Ranks.OPTIONS);
  }

  @AfterAll
  static void closeJob() {
    ranks.close();
  }

  @BeforeEach
  void openGroup() throws Exception {
    List<Group> groups = ranks.call(world -> world.split(0, 0));
    first = groups.getFirst();
    second = groups.getLast();
  }

  @AfterEach
  void closeGroup() {
    first.close();
    second.close();
  }

  @Test
  void eachKindOfArrayTravelsWithItsType() throws Exception {
    int[] ints = new int[3];
    long[] longs = new long[1];
    float[] floats = new float[1];
    double[] doubles = new double[1];
    first.send(new int[] {1, 2}, 1, 0);
    first.send(new long[] {3}, 1, 1);
    first.send(new float[] {4}, 1, 2);
    first.send(new double[] {5}, 1, Integer.MAX_VALUE);

    assertThat(second.receive(doubles, 0, Integer.MAX_VALUE).type()).isEqualTo(DataType.DOUBLE);
    assertThat(second.receive(ints, ANY_SOURCE, ANY_TAG))
        .isEqualTo(new Envelope(0, 0, DataType.INT32, 2));
    second.receive(floats, 0, 2);
    second.receive(longs, 0, ANY_TAG);

    assertThat(ints).containsExactly(1, 2, 0);
    assertThat(longs).containsExactly(3);
    assertThat(floats).containsExactly(4);
    assertThat(doubles).containsExactly(5);
  }

  @Test
  void aShortMessageThatNeedsNoWaitingAllocatesNothing() throws Exception {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    int[] sent = new int[2];
    int[] got = new int[2];
    int rounds = 2000;
    long least = Long.MAX_VALUE;
    for (int batch = 0; batch < 5; batch++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      for (sent[0] = 0; sent[0] < rounds; sent[0]++) {
        first.send(sent, 1, 0);
        second.receive(got, 0, 0);
        second.send(got, 0, 0);
        first.receive(sent, 1, 0);
      }
      least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
    }

    assertThat(got[0]).isEqualTo(rounds - 1);
    assertThat(least).as("bytes in the best batch").isLessThan(rounds * 8L);
  }

  @Test
  void messagesMixWithNeitherCollectivesNorAnotherGroup() throws Exception {
    int[] sum = {1};
    int[] got = new int[1];
    CompletableFuture<Void> summed =
        first.async().allreduce(Data.of(sum), Data.of(sum), Reduction.SUM);
    ranks.groups.getFirst().send(new int[] {7}, 1, 0);
    first.send(new int[] {8}, 1, 0);

    second.receive(got, ANY_SOURCE, ANY_TAG);
    assertThat(got).containsExactly(8);
    assertThat(second.tryProbe(ANY_SOURCE, ANY_TAG)).isEmpty();
    second.allreduce(got, Reduction.SUM);
    summed.get();
    ranks.groups.getLast().receive(got, 0, 0);

    assertThat(sum).containsExactly(9);
    assertThat(got).containsExactly(7);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aLongMessageWaitsAtItsSenderAndAFloodHoldsTheSenderBack(int destination) throws Exception {
    Group receiver = destination == 0 ? first : second;
    CompletableFuture<Void> large = first.async().send(Data.of(new int[LONG]), destination, 1);
    List<CompletableFuture<Void>> flood = new ArrayList<>();
    for (int i = 0; i < 40_000; i++) {
      flood.add(first.async().send(Data.of(new int[] {i}), destination, 2));
    }
    flood.get(10_000).get();
    assertThat(receiver.probe(0, 1).count()).isEqualTo(LONG);
    Thread.sleep(100);

    assertThat(large).isNotDone();
    assertThat(flood.stream().filter(CompletableFuture::isDone).count()).isLessThan(17_000);
    int[] got = new int[LONG];
    for (int i = 0; i < flood.size(); i++) {
      receiver.receive(got, 0, 2);
      assertThat(got[0]).isEqualTo(i);
    }
    receiver.receive(got, 0, 1);
    large.get();
    flood.forEach(CompletableFuture::join);
  }

  @Test
  void tenThousandReceivesOrMessagesMayWaitAndBeMatchedInAnyOrder() throws Exception {
    int[] got = new int[10_000];
    Data slots = Data.of(got);
    List<CompletableFuture<Envelope>> posted =
        IntStream.range(0, got.length)
            .mapToObj(tag -> second.async().receive(slots.range(tag, 1), ANY_SOURCE, tag))
            .toList();
    for (int tag = got.length - 1; tag >= 0; tag--) {
      first.send(new int[] {tag}, 1, tag);
    }
    posted.forEach(CompletableFuture::join);
    assertThat(got).isEqualTo(IntStream.range(0, got.length).toArray());

    for (int tag = 0; tag < got.length; tag++) {
      first.send(new int[] {-tag}, 1, tag);
    }
    for (int tag = got.length - 1; tag >= 0; tag--) {
      second.receive(slots.range(tag, 1), 0, tag);
    }
    assertThat(got).isEqualTo(IntStream.range(0, got.length).map(tag -> -tag).toArray());
  }

  @ParameterizedTest
  @ValueSource(ints = {3, LONG})
  void aMessageThatDoesNotFitFailsTheReceiveAndWaitsForTheNext(int count) throws Exception {
    int[] sent = IntStream.range(0, count).toArray();
    CompletableFuture<Envelope> early = second.async().receive(Data.of(new int[2]), 0, 5);
    CompletableFuture<Void> sending = first.async().send(Data.of(sent), 1, 5);
    String sizes = "has " + 4 * count + " bytes (" + count + " INT32), but the buffer has ";

    assertThatThrownBy(early::get).cause().hasMessageEndingWith(sizes + "8 bytes (2 INT32)");
    fails(() -> second.receive(new int[1], 0, 5), Reason.DOES_NOT_FIT, sizes + "4 bytes");
    fails(() -> second.receive(new float[count], 0, 5), Reason.DOES_NOT_FIT, " FLOAT)");
    byte[] bytes = new byte[4 * count];
    assertThat(second.receive(Data.of(bytes), 0, 5).count()).isEqualTo(bytes.length);
    sending.get();
    assertThat(MemorySegment.ofArray(bytes).mismatch(MemorySegment.ofArray(sent))).isEqualTo(-1);
  }

  @Test
  void anExchangeWorksInPlaceAndOneThatDoesNotFitFailsTheGroup() throws Exception {
    Ranks.inParallel(
        2,
        rank -> {
          Group group = rank == 0 ? first : second;
          int[] values = IntStream.range(0, LONG).map(i -> i + rank).toArray();
          Data data = Data.of(values);
          group.sendReceive(data, 1 - rank, 0, data, 1 - rank, 0);
          assertThat(values).isEqualTo(IntStream.range(0, LONG).map(i -> i + 1 - rank).toArray());

          ranks.groups.get(rank).barrier();
          fails(
              () -> group.sendReceive(data, 1 - rank, 0, Data.of(new int[1]), 1 - rank, 0),
              Reason.MISMATCH,
              "400000 bytes (100000 INT32), but the buffer has 4 bytes");
          return true;
        });
  }

  @Test
  void noRankEndsAtOnceAndBadArgumentsAreNamed() throws Exception {
    int[] values = {1};
    Data data = Data.of(values);

    assertThat(first.sendReceive(data, NO_RANK, 0, data, NO_RANK, 0))
        .isEqualTo(new Envelope(NO_RANK, 0, DataType.INT32, 0));
    refuses(() -> first.receive(values, -1, 0), "has no rank -1");
    refuses(() -> first.send(values, ANY_SOURCE, 0), "ANY_SOURCE");
    refuses(() -> first.send(values, 1, ANY_TAG), "ANY_TAG");
    refuses(() -> first.probe(1, -1), "cannot be -1");
    refuses(() -> first.send(data.sliced(1, 0), 1, 0), "is sliced");
    refuses(
        () -> first.receive(Data.of(data.segment().asReadOnly(), data.type()), 1, 0), "read-only");
    assertThat(values).containsExactly(1);
  }

  @Test
  void manyThreadsMayWaitEachWithConfinedMemory() throws Exception {
    Ranks.inParallel(
        6,
        thread -> {
          int tag = thread / 2;
          try (Arena arena = Arena.ofConfined()) {
            MemorySegment memory = arena.allocate(tag == 0 ? 8 : 4L * LONG, 8);
            for (int round = 0; round < 30; round++) {
              int other = round % 3 == 0 ? 0 : 1;
              if (thread % 2 == 0) {
                first.send(Data.of(memory.fill((byte) round), DataType.INT8), other, tag);
              } else {
                (other == 0 ? first : second).receive(Data.of(memory, DataType.INT8), 0, tag);
                assertThat(memory.get(ValueLayout.JAVA_BYTE, memory.byteSize() - 1))
                    .isEqualTo((byte) round);
              }
            }
          }
          return true;
        });
  }

  @Test
  void whatALeaverSentArrivesAndOnlyWhatNeedsItFails() throws Exception {
    int[] got = new int[1];
    CompletableFuture<Envelope> neverSent = second.async().receive(Data.of(got), 0, 9);
    CompletableFuture<Envelope> ownUnmatched = first.async().receive(Data.of(new int[1]), 1, 9);
    CompletableFuture<Void> neverTaken = second.async().send(Data.of(new int[LONG]), 0, 8);
    first.send(new int[] {4}, 1, 0);
    first.close();

    assertThatThrownBy(ownUnmatched::get).cause().hasMessage("the group is closed");
    assertThatThrownBy(neverSent::get).cause().hasMessage("rank 0 has left the group");
    assertThatThrownBy(neverTaken::get).cause().hasMessage("rank 0 has left the group");
    second.receive(got, 0, 0);
    assertThat(got).containsExactly(4);
    fails(() -> second.send(got, 0, 0), Reason.PEER_LEFT, "rank 0");
    fails(() -> second.receive(got, ANY_SOURCE, 0), Reason.PEER_LEFT, "all other ranks");
  }

  @Test
  void aRankThatLeftBeforeAnyMessageIsNamedWhetherOrNotItWasConnected() throws Exception {
    try (Ranks four = new Ranks(4, Ranks.OPTIONS)) {
      List<Group> groups = four.call(world -> world.split(0, 0));
      groups.getLast().close();

      for (Group group : groups.subList(0, 3)) {
        fails(() -> group.receive(new int[1], 3, 0), Reason.PEER_LEFT, "rank 3 has left");
      }
    }
  }

  @Test
  void closingWithASendUnderWayFailsTheGroup() throws Exception {
    CompletableFuture<Void> sending = first.async().send(Data.of(new int[LONG]), 1, 0);
    second.probe(0, 0);
    first.close();

    assertThatThrownBy(sending::get).cause().hasMessageContaining("closed the group");
    fails(() -> second.receive(new int[LONG], 0, 0), Reason.ABANDONED, "rank 0 closed the group");
  }

  @Test
  void anInterruptThatComesAfterTheMessageLosesNothing() throws Exception {
    int[] got = new int[1];
    FutureTask<Boolean> receiving =
        new FutureTask<>(() -> second.receive(got, 0, 0).count() == 1 && Thread.interrupted());
    Thread receiver = Thread.ofPlatform().daemon().start(receiving);
    Hub hub = second.endpoint().hub();
    // The lock keeps the receiver from seeing the message before the interrupt.
    for (boolean posted = false; !posted; Thread.sleep(20)) {
      try (var _ = hub.hold()) {
        posted = second.member().isBusy();
      }
    }
    first.send(Data.NONE, 1, 1);
    try (var _ = hub.hold()) {
      receiver.interrupt();
      first.send(new int[] {42}, 1, 0);
      while (got[0] == 0) {
        hub.poll();
      }
    }

    assertThat(receiving.get()).isTrue();
  }

  @Test
  @Tag("long")
  void neitherProbingNorOtherGroupsKeepACollectiveFromTimingOutButTheyKeepAReceive()
      throws Exception {
    try (Ranks brief = new Ranks(2, Ranks.OPTIONS.withTimeout(Duration.ofSeconds(3)))) {
      Group world = brief.groups.getFirst();
      Group stuck = brief.call(group -> group.split(0, 0)).getFirst();
      Group alone = brief.call(group -> group.split(group.rank(), 0)).getFirst();
      CompletableFuture<Envelope> stop = world.async().receive(Data.NONE, 1, 0);
      Thread.sleep(200);
      CompletableFuture<Void> barrier = stuck.async().barrier();

      fails(
          () -> {
            while (stuck.tryProbe(ANY_SOURCE, ANY_TAG).isEmpty()) {
              alone.barrier();
              Thread.sleep(5);
            }
          },
          Reason.TIMED_OUT,
          "BARRIER");
      assertThatThrownBy(barrier::get).hasMessageContaining("BARRIER");
      brief.groups.getLast().send(Data.NONE, 0, 0);
      assertThat(stop.get().source()).isOne();
    }
  }

  @Test
  @Tag("long")
  void aMessageThatNeverComesTimesOut() throws Exception {
    try (Ranks brief = new Ranks(2, Ranks.OPTIONS.withTimeout(Duration.ofSeconds(3)))) {
      fails(
          () -> brief.groups.getFirst().receive(new int[1], 1, 7),
          Reason.TIMED_OUT,
          "waited for a message with tag 7 from rank 1");
    }
  }

  private static void fails(ThrowingCallable call, Reason reason, String words) {
    assertThatThrownBy(call)
        .hasMessageContaining(words)
        .isInstanceOfSatisfying(
            CollectiveException.class, failure -> assertThat(failure.reason()).isEqualTo(reason));
  }

  private static void refuses(ThrowingCallable call, String words) {
    assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(words);
  }
}
