package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.CompletionStatus.REMOTE_INVALID_REQUEST;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.setWord;
import static io.verbs4j.conformance.harness.Bytes.word;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static io.verbs4j.conformance.harness.Side.allRights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbs4j.Allocation;
import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Step;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Needs(Feature.ATOMICS)
class AtomicTest extends DataPath {
  private RemoteRegion open(Exposure memory) throws Exception {
    needs(memory.features());
    connect();
    return b.call(side -> memory.open(side, 24));
  }

  @ParameterizedTest
  @EnumSource
  @Tag("AT-1")
  @Tag("AT-2")
  @Tag("WC-2")
  @Tag("IW-2")
  @Tag(SELFTEST)
  void fetchAndAddWrapsAndReturnsTheOldValueInHostOrder(Exposure memory) throws Exception {
    RemoteRegion target = open(memory);
    long start = 0x0102_0304_FFFF_FFFFL;
    b.run(side -> setWord(Exposure.target(side), 8, start));
    long sum =
        a.call(side -> {
          long expected = start;
          for (long addend :
              new long[] {1, 0, -2, Long.MIN_VALUE, Long.MIN_VALUE, Long.MAX_VALUE}) {
            side.queuePair().postFetchAndAdd(1, side.region(), 8, target, 8, addend);
            Completed done = side.sent(1);
            assertThat(done.opcode()).isEqualTo(CompletionOpcode.FETCH_AND_ADD);
            assertThat(done.length()).isEqualTo(8);
            assertOnlyTheMiddleWordIs(side.region(), expected);
            expected += addend;
          }
          return expected;
        });

    b.run(side -> assertOnlyTheMiddleWordIs(Exposure.target(side), sum));
  }

  @ParameterizedTest
  @EnumSource
  @Tag("AT-1")
  @Tag("AT-2")
  @Tag("WC-2")
  @Tag(SELFTEST)
  void compareAndSwapStoresOnlyOnAMatchAndSucceedsEitherWay(Exposure memory) throws Exception {
    RemoteRegion target = open(memory);
    long high = 5L << 32;
    a.run(side -> {
      long[][] expectedUpdateAndOld = {
        {0, 5, 0}, {4, 9, 5}, {high + 5, 9, 5}, {5, -7, 5}, {0, 1, -7}
      };
      for (long[] row : expectedUpdateAndOld) {
        side.queuePair().postCompareAndSwap(1, side.region(), 8, target, 8, row[0], row[1]);
        Completed done = side.sent(1);
        assertThat(done.opcode()).isEqualTo(CompletionOpcode.COMPARE_AND_SWAP);
        assertThat(done.length()).isEqualTo(8);
        assertOnlyTheMiddleWordIs(side.region(), row[2]);
      }
    });

    b.run(side -> assertOnlyTheMiddleWordIs(Exposure.target(side), -7));
  }

  @Test
  @Tag("AT-1")
  void bothTakeABareAddressAndKey() throws Exception {
    RemoteRegion target = open(Exposure.ALLOCATED);
    a.run(side -> {
      QueuePair queuePair = side.queuePair();
      queuePair.postFetchAndAdd(1, side.region(), 8, target.address() + 8, target.key(), 6);
      side.sent(1);
      queuePair.postCompareAndSwap(2, side.region(), 8, target.address() + 8, target.key(), 6, 9);
      side.sent(2);
      assertOnlyTheMiddleWordIs(side.region(), 6);
    });

    b.run(side -> assertOnlyTheMiddleWordIs(Exposure.target(side), 9));
  }

  private static void assertOnlyTheMiddleWordIs(MemoryRegion region, long value) {
    assertThat(List.of(word(region, 0), word(region, 8), word(region, 16)))
        .containsExactly(0L, value, 0L);
  }

  @ParameterizedTest
  @EnumSource(names = {"ALLOCATED", "BORROWED"})
  @Tag("AT-3")
  void theResultBufferNeedNotBeAligned(Exposure memory) throws Exception {
    RemoteRegion target = open(memory);
    a.run(side -> {
      for (long i = 0; i <= WARM; i++) {
        side.queuePair().postFetchAndAdd(i, side.region(), 3, target, 0, 1);
        side.sent(i);
        assertThat(side.region().segment().get(ValueLayout.JAVA_LONG_UNALIGNED, 3)).isEqualTo(i);
      }
    });
  }

  @Test
  @Tag("AT-3")
  @Tag("ERR-4")
  @Tag("ERR-9")
  void aMisalignedTargetOrAWrongResultBufferIsRefusedAtTheCall() throws Exception {
    RemoteRegion target = open(Exposure.ALLOCATED);
    a.run(side -> {
      QueuePair queuePair = side.queuePair();
      MemoryRegion region = side.region();
      List<Step> mistakes =
          List.of(
              s -> queuePair.postFetchAndAdd(1, region, 0, target, 4, 1),
              s -> queuePair.postCompareAndSwap(1, region, 0, target, 1, 0, 1),
              s -> batch(s).fetchAndAdd(1, 4, 0x0BAD, 1),
              s -> batch(s).fetchAndAdd(1, target, 0, 1).post(),
              s -> batch(s).fetchAndAdd(1, target, 0, 1).buffer(region, 0, 4),
              s -> batch(s).compareAndSwap(1, target, 0, 0, 1).buffer(region, 0, 16),
              s -> queuePair.postFetchAndAdd(1, s.domain().allocate(8), 0, target, 0, 1));
      for (Step mistake : mistakes) {
        assertThatIllegalArgumentException().isThrownBy(() -> mistake.run(side));
      }
    });

    assertCarriesAMessage(MAIN);
    b.run(side -> assertZero(Exposure.target(side), 0, 24));
  }

  @Test
  @Tag("ERR-9")
  @Tag("ERR-2")
  void anAlignedAddressOfMisalignedMemoryIsAnInvalidRequest() throws Exception {
    needsSoftware();
    connect();
    RemoteRegion target =
        b.call(side -> {
          Allocation memory = side.own(Rdma.allocate(64));
          return side.put(side.domain().registerAt(4096, memory, 4, 32, allRights())).remote();
        });
    a.run(side -> {
      OneSided.READ.warm(side, target);
      OneSided.FETCH_AND_ADD.post(side, 1, target, 8);
    });

    assertRefused(MAIN, 1, REMOTE_INVALID_REQUEST);
    b.run(side -> {
      assertZero(side.region(), 0, 32);
      side.awaitEvent(AsyncEvent.Type.QUEUE_PAIR_REQUEST_ERROR);
    });
  }

  /** The second queue pair reaches the same word as borrowed memory, so by another path on shm. */
  @Test
  @Tag("AT-4")
  @Tag(SELFTEST)
  void atomicsOfSeveralQueuePairsExcludeOneAnother() throws Exception {
    int each = 2000;
    RemoteRegion allocated = open(Exposure.ALLOCATED);
    RemoteRegion borrowed =
        b.call(side ->
            side.domain().registerBorrowed(Exposure.target(side).segment(), allRights()).remote());
    connect(OTHER, Shape.DEFAULT);
    connect("third", Shape.DEFAULT);

    List<Pending<long[]>> adders =
        List.of(
            a.startCall(side -> increment(side, MAIN, allocated, each)),
            a.startCall(side -> increment(side, OTHER, borrowed, each)),
            a.startCall(side -> increment(side, "third", allocated, each)));
    BitSet seen = new BitSet();
    for (Pending<long[]> adder : adders) {
      LongStream.of(adder.get()).forEach(old -> seen.set((int) old));
    }

    assertThat(seen.nextClearBit(0)).isEqualTo(3 * each);
    assertThat(b.<Long>call(side -> word(Exposure.target(side), 0))).isEqualTo(3 * each);
  }

  @ParameterizedTest
  @EnumSource(names = {"ALLOCATED", "BORROWED"})
  @Needs(Feature.GLOBAL_ATOMICS)
  @Tag("AT-4")
  @Tag(SELFTEST)
  void globalAtomicsAlsoExcludeTheTargetsOwnCpu(Exposure memory) throws Exception {
    int remote = 4000;
    RemoteRegion target = open(memory);
    b.run(side -> side.put(new AtomicBoolean()));
    Pending<Long> local =
        b.startCall(side -> {
          MemorySegment segment = Exposure.target(side).segment();
          AtomicBoolean stop = side.get(AtomicBoolean.class);
          long added = 0;
          for (; !stop.get() && side.device().isOpen(); added++) {
            long _ = (long) ValueLayout.JAVA_LONG.varHandle().getAndAdd(segment, 0L, 1L);
          }
          return added;
        });
    a.run(side -> increment(side, MAIN, target, remote));
    b.run(side -> side.get(AtomicBoolean.class).set(true));

    long added = local.get();
    assertThat(b.<Long>call(side -> word(Exposure.target(side), 0))).isEqualTo(added + remote);
  }

  private static long[] increment(Side side, String name, RemoteRegion target, int count)
      throws Exception {
    int window = 100;
    QueuePair queuePair = side.queuePair(name);
    MemoryRegion results = side.domain().allocate(8L * count, LOCAL_WRITE);
    for (int first = 0; first < count; first += window) {
      for (int id = first; id < first + window; id++) {
        queuePair.postFetchAndAdd(id, results, 8L * id, target, 0, 1);
      }
      expectRun(side, queuePair.sendCompletions(), first, window, SUCCESS);
    }
    return results.segment().toArray(ValueLayout.JAVA_LONG);
  }
}
