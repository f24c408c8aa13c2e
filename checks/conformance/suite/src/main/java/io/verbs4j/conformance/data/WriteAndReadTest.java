package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.READ_SINK;
import static io.verbs4j.Access.REMOTE_WRITE;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.assertHolds;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Bytes.pattern;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.CompletionOpcode;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Query;
import io.verbs4j.conformance.harness.Side;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Writes and reads that succeed, on each kind of memory. The target never polls. */
@Needs({Feature.RDMA_WRITE, Feature.RDMA_READ})
class WriteAndReadTest extends DataPath {
  private static final int LARGEST = (3 << 20) + 5;
  private static final List<Integer> SIZES = List.of(8, 8, 1, 47, 1025, 4096, 70_001, LARGEST);

  private RemoteRegion open(Exposure memory, int size) throws Exception {
    needs(memory.features());
    connect((side, builder) -> builder.gatherEntries(3));
    return b.call(side -> memory.open(side, size));
  }

  @ParameterizedTest
  @EnumSource
  @Tag("WC-2")
  @Tag("WC-3")
  @Tag("MR-1")
  @Tag("ORD-5")
  @Tag(SELFTEST)
  void aWriteChangesItsRangeAloneAndUsesNoReceive(Exposure memory) throws Exception {
    RemoteRegion target = open(memory, LARGEST + 16);
    a.run(side -> side.put(side.domain().allocate(LARGEST + 1)));
    b.run(side -> receive(side, 9, 0, 8));
    for (int size : SIZES) {
      a.run(side -> {
        fill(side.region(), 1, size, size);
        side.queuePair().postWrite(size, side.region(), 1, size, target, 3);
        assertThat(side.sent(size).opcode()).isEqualTo(CompletionOpcode.RDMA_WRITE);
      });

      b.run(side -> {
        MemoryRegion region = Exposure.target(side);
        assertWritten(side, region, 3, size, size);
        assertZero(region, 0, 3);
        assertZero(region, 3L + size, 13);
        region.segment().asSlice(3, size).fill((byte) 0);
      });
    }
    b.run(side -> side.expectNothing(receives(side)));
  }

  @ParameterizedTest
  @EnumSource
  @Tag("WC-2")
  @Tag("WC-3")
  @Tag(SELFTEST)
  void aReadFillsItsRangeAloneWithWhatThePeerHoldsNow(Exposure memory) throws Exception {
    RemoteRegion source = open(memory, LARGEST + 16);
    a.run(side -> side.put(side.domain().allocate(LARGEST + 16, LOCAL_WRITE, READ_SINK)));
    b.run(side -> receive(side, 9, 0, 8));
    for (int size : SIZES) {
      b.run(side -> fill(Exposure.target(side), 3, size + 8, size));

      a.run(side -> {
        side.queuePair().postRead(size, side.region(), 1, size, source, 3);
        Completed read = side.sent(size);
        assertThat(read.opcode()).isEqualTo(CompletionOpcode.RDMA_READ);
        assertThat(read.length()).isEqualTo(size);
        assertZero(side.region(), 0, 1);
        assertFilled(side.region(), 1, size, size);
        assertZero(side.region(), 1L + size, 15);
        side.region().segment().asSlice(1, size).fill((byte) 0);
      });
    }
    b.run(side -> side.expectNothing(receives(side)));
  }

  @ParameterizedTest
  @EnumSource
  @Tag("MR-5")
  @Tag("WR-7")
  @Tag("WR-9")
  void gatheredAndInlineWritesReachBothEdgesOfTheTarget(Exposure memory) throws Exception {
    RemoteRegion target = open(memory, 10_000);
    for (int i = 0; i < WARM; i++) {
      int seed = i;
      a.run(side -> {
        byte[] data = pattern(seed, 10_000);
        MemoryRegion source = side.region();
        source.asByteBuffer(20_000, 7).put(data, 0, 7);
        source.asByteBuffer(0, 9953).put(data, 7, 9953);
        SendBatch batch = batch(side).write(1, target, 0);
        batch.buffer(source, 20_000, 7).buffer(source, 0, 5000).buffer(source, 5000, 4953);
        batch.write(2, target, 9960).inline(data, 9960, 40).post();
        Arrays.fill(data, (byte) 0);
        expectRun(side, sends(side), 1, 2, SUCCESS);
      });

      b.run(side -> assertWritten(side, Exposure.target(side), 0, 10_000, seed));
    }
  }

  @ParameterizedTest
  @EnumSource
  @Needs(Feature.READ_SCATTER)
  @Tag("WR-9")
  @Tag(SELFTEST)
  void aReadScattersInListOrder(Exposure memory) throws Exception {
    RemoteRegion source = open(memory, 30_000);
    for (int i = 0; i < WARM; i++) {
      int seed = i;
      b.run(side -> fill(Exposure.target(side), 0, 30_000, seed));

      a.run(side -> {
        MemoryRegion sink = side.region();
        SendBatch batch = batch(side).read(1, source, 0).buffer(sink, 60_000, 7);
        batch.buffer(sink, 30_000, 19_993).buffer(sink, 0, 10_000).post();
        assertThat(side.sent(1).length()).isEqualTo(30_000);
        byte[] data = pattern(seed, 30_000);
        assertHolds(sink, 60_000, Arrays.copyOfRange(data, 0, 7));
        assertHolds(sink, 30_000, Arrays.copyOfRange(data, 7, 20_000));
        assertHolds(sink, 0, Arrays.copyOfRange(data, 20_000, 30_000));
      });
    }
  }

  @Test
  @Tag("IW-7")
  void aReadTakesASecondBufferOnlyOnADeviceThatScatters() throws Exception {
    a.run(side -> {
      side.build(MAIN, (s, builder) -> builder.gatherEntries(2));
      SendBatch batch = batch(side).read(1, 0, 0).buffer(side.region(), 0, 8);
      Throwable refusal = catchThrowable(() -> batch.buffer(side.region(), 8, 8));
      assertThat(refusal instanceof UnsupportedOperationException)
          .isEqualTo(!side.info().has(Feature.READ_SCATTER));
    });
  }

  @ParameterizedTest
  @EnumSource
  @Needs(Feature.WRITE_WITH_IMMEDIATE)
  @Tag("WC-2")
  @Tag("WC-3")
  @Tag("WC-4")
  @Tag("ZL-1")
  @Tag("IW-2")
  @Tag(SELFTEST)
  void aWriteWithImmediateUsesAReceiveButNotItsBuffer(Exposure memory) throws Exception {
    RemoteRegion target = open(memory, 60_000);
    for (int size : List.of(8, 9, 0, 100, 60_000)) {
      b.run(side -> receive(side, size, 0, 4));
      a.run(side -> {
        fill(side.region(), 0, size, size);
        batch(side).write(1, target, 0).buffer(side.region(), 0, size).immediate(~size).post();
        assertThat(side.sent(1).opcode()).isEqualTo(CompletionOpcode.RDMA_WRITE);
      });

      b.run(side -> {
        Completed received = side.received(size);
        assertThat(received.opcode()).isEqualTo(CompletionOpcode.RECEIVE_WRITE_IMMEDIATE);
        assertThat(received.length()).isEqualTo(size);
        assertThat(received.immediate()).isEqualTo(~size);
        assertFilled(Exposure.target(side), 0, size, size);
        assertZero(side.region(), 0, 8);
      });
    }
  }

  @Test
  @Tag("WR-9")
  void solicitingAPlainWriteCompletesNothingAtTheTarget() throws Exception {
    RemoteRegion target = open(Exposure.BORROWED, 64);
    b.run(side -> receive(side, 1, 0, 8));
    a.run(side -> {
      fill(side.region(), 0, 64, 1);
      batch(side).write(2, target, 0).buffer(side.region(), 0, 64).solicited().post();
      side.sent(2);
    });

    b.run(side -> {
      assertWritten(side, Exposure.target(side), 0, 64, 1);
      side.expectNothing(receives(side));
    });
  }

  @Test
  @Tag("ZL-2")
  @Tag(SELFTEST)
  void anEmptyWriteOrReadSucceedsWhateverItsKey() throws Exception {
    connect();
    a.run(side -> {
      batch(side).write(1, 0xDEAD_0000L, 0x0BAD_0BAD).read(2, 0xDEAD_0000L, 0x0BAD_0BAD).post();
      side.queuePair().postWrite(3, side.region(), 0, 0, 0, 0);
      side.queuePair().postRead(4, side.region(), 0, 0, 0, 0);
      expectRun(side, sends(side), 1, 3, SUCCESS);
      assertThat(side.sent(4).length()).isZero();
    });

    assertCarriesAMessage(MAIN);
  }

  @ParameterizedTest
  @EnumSource(names = {"ALLOCATED", "BORROWED"})
  @Tag("ORD-5")
  void bothEndsReadMuchFromEachOtherAtOnce(Exposure memory) throws Exception {
    int size = 1 << 20;
    connect();
    assertCarriesAMessage(MAIN);
    Query<RemoteRegion> expose =
        side -> {
          RemoteRegion remote = memory.open(side, size);
          fill(Exposure.target(side), 0, size, remote.key());
          return remote;
        };
    RemoteRegion ofA = a.call(expose);
    RemoteRegion ofB = b.call(expose);

    Pending<Void> atB = b.start(side -> readRepeatedly(side, ofA));
    a.run(side -> readRepeatedly(side, ofB));
    atB.get();
  }

  private static void readRepeatedly(Side side, RemoteRegion source) throws Exception {
    int size = (int) source.length();
    MemoryRegion sink = side.domain().allocate(8L * size, LOCAL_WRITE, READ_SINK);
    for (int id = 0; id < 8; id++) {
      side.queuePair().postRead(id, sink, (long) id * size, size, source, 0);
    }
    for (int id = 0; id < 8; id++) {
      side.sent(id);
      assertFilled(sink, (long) id * size, size, source.key());
    }
  }

  @Test
  @Tag("MR-4")
  void oneConnectionReachesManyRegions() throws Exception {
    int count = 100;
    connect();
    List<RemoteRegion> targets =
        b.call(side -> {
          List<RemoteRegion> made = new ArrayList<>();
          for (int i = 0; i < count; i++) {
            made.add(
                side.put("r" + i, side.domain().allocate(64, LOCAL_WRITE, REMOTE_WRITE)).remote());
          }
          return made;
        });
    a.run(side -> {
      for (int round = 0; round < WARM; round++) {
        for (int i = 0; i < count; i++) {
          fill(side.region(), i * 64L, 64, round * count + i);
          side.queuePair().postWrite(i, side.region(), i * 64L, 64, targets.get(i), 0);
        }
        expectRun(side, sends(side), 0, count, SUCCESS);
      }
    });

    b.run(side -> {
      for (int i = 0; i < count; i++) {
        assertWritten(side, side.region("r" + i), 0, 64, (WARM - 1) * count + i);
      }
    });
  }
}
