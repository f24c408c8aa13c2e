package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.assertHolds;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Bytes.pattern;
import static io.verbs4j.conformance.harness.Bytes.word;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static io.verbs4j.conformance.harness.Side.allRights;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Terms;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a request may assume about those before it. */
@Needs({Feature.RDMA_WRITE, Feature.RDMA_READ})
class OrderingTest extends DataPath {
  private static final int SIZE = 200_000;

  /** Two keys for the same bytes at B, which a provider may serve by different paths. */
  private List<RemoteRegion> aliases() throws Exception {
    connect();
    List<RemoteRegion> both =
        b.call(side -> {
          RemoteRegion allocated = Exposure.ALLOCATED.open(side, SIZE);
          MemorySegment same = Exposure.target(side).segment();
          return List.of(allocated, side.domain().registerBorrowed(same, allRights()).remote());
        });
    a.run(side -> {
      side.put(side.domain().allocate(4L * SIZE, allRights()));
      OneSided.READ.warm(side, both.getFirst());
    });
    return both;
  }

  @Test
  @Tag("ORD-2")
  @Tag("ORD-4")
  @Tag(SELFTEST)
  void writesLandInOrderAndAReadSeesThem() throws Exception {
    List<RemoteRegion> keys = aliases();
    a.run(side -> {
      QueuePair queuePair = side.queuePair();
      MemoryRegion region = side.region();
      for (int paths = 0; paths < 8; paths++) {
        fill(region, 0, SIZE, paths);
        fill(region, SIZE, 64, ~paths);
        queuePair.postWrite(1, region, 0, SIZE, keys.get(paths & 1), 0);
        queuePair.postWrite(2, region, SIZE, 64, keys.get((paths >> 1) & 1), SIZE - 64);
        queuePair.postRead(3, region, 2L * SIZE, SIZE, keys.get(paths >> 2), 0);
        expectRun(side, sends(side), 1, 3, SUCCESS);
        assertFilled(region, 2L * SIZE, SIZE - 64, paths);
        assertFilled(region, 3L * SIZE - 64, 64, ~paths);
      }
    });
  }

  @Test
  @Tag("ORD-2")
  void aReceiveCompletionShowsTheWritesBeforeIt() throws Exception {
    for (RemoteRegion target : aliases()) {
      for (int i = 0; i < WARM; i++) {
        long seed = target.key() + (long) i;
        b.run(side -> receive(side, 1, 0, 8));
        Pending<Void> check =
            b.start(side -> {
              side.received(1);
              assertFilled(Exposure.target(side), 0, SIZE, seed);
            });
        a.run(side -> {
          fill(side.region(), 0, SIZE, seed);
          batch(side)
              .write(2, target, 0)
              .buffer(side.region(), 0, SIZE)
              .unsignalled()
              .send(3)
              .post();
          side.sent(3);
        });
        check.get();
      }
    }
  }

  @Test
  @Tag("ORD-2")
  @Tag("ORD-4")
  void aWriteOrReadComesAfterTheSendBeforeIt() throws Exception {
    RemoteRegion target = aliases().getFirst();
    b.run(side -> side.queuePair().postReceive(1, Exposure.target(side), 0, SIZE));

    a.run(side -> {
      MemoryRegion region = side.region();
      fill(region, 0, SIZE, 1);
      fill(region, SIZE, 64, 2);
      send(side, 1, 0, SIZE);
      side.queuePair().postWrite(2, region, SIZE, 64, target, SIZE - 64);
      side.queuePair().postRead(3, region, 2L * SIZE, SIZE, target, 0);
      expectRun(side, sends(side), 1, 3, SUCCESS);
      assertFilled(region, 2L * SIZE, SIZE - 64, 1);
      assertFilled(region, 3L * SIZE - 64, 64, 2);
    });
  }

  @Test
  @Needs(Feature.RNR_RETRY)
  @Tag("ORD-1")
  @Tag("ORD-5")
  void nothingOvertakesASendThatWaitsForItsReceive() throws Exception {
    RemoteRegion target = aliases().getFirst();
    a.run(side -> {
      send(side, 1, 0, 8);
      OneSided.WRITE.post(side, 2, target, 0);
      side.expectNothing(sends(side));
    });

    b.run(side -> {
      assertZero(Exposure.target(side), 0, 8);
      receive(side, 1, 0, 8);
    });
    a.run(side -> expectRun(side, sends(side), 1, 2, SUCCESS));
    b.run(side -> assertThat(word(Exposure.target(side), 0)).isEqualTo(OneSided.MARK));
  }

  @Test
  @Tag("ORD-4")
  @Tag(SELFTEST)
  void aFenceHoldsARequestUntilEarlierReadsHaveCompleted() throws Exception {
    List<RemoteRegion> keys = aliases();
    for (int i = 0; i < 4; i++) {
      int paths = i;
      b.run(side -> {
        fill(Exposure.target(side), 0, SIZE, paths);
        side.queuePair()
            .postReceive(1, side.put(side.domain().allocate(SIZE, LOCAL_WRITE)), 0, SIZE);
      });
      a.run(side -> {
        MemoryRegion region = side.region();
        SendBatch batch = batch(side).read(1, keys.get(paths & 1), 0).buffer(region, 0, SIZE);
        batch.write(2, keys.get(paths >> 1), SIZE - 8).buffer(region, SIZE, 8).fence();
        batch.send(3).buffer(region, 0, SIZE).fence().post();
        expectRun(side, sends(side), 1, 3, SUCCESS);
      });

      b.run(side -> {
        side.received(1);
        assertFilled(side.region(), 0, SIZE, paths);
        assertZero(Exposure.target(side), SIZE - 8, 8);
      });
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"ALLOCATED", "BORROWED"})
  @Tag("ORD-5")
  @Tag("IW-8")
  @Tag(SELFTEST)
  void readsBeyondTheNegotiatedDepthWaitTheirTurn(Exposure memory) throws Exception {
    Terms oneAtATime = options -> options.withInitiatorDepth(1).withResponderResources(1);
    a.run(side -> side.build(MAIN, Shape.DEFAULT));
    b.run(side -> side.build(MAIN, Shape.DEFAULT));
    join(a, b, MAIN, oneAtATime, oneAtATime);
    RemoteRegion source = b.call(side -> memory.open(side, 50_000));
    b.run(side -> fill(Exposure.target(side), 0, 50_000, 1));

    a.run(side -> {
      SendBatch batch = batch(side);
      for (int id = 0; id < 100; id++) {
        batch.read(id, source, id * 500L).buffer(side.region(), id * 500L, 500);
      }
      batch.post();
      expectRun(side, sends(side), 0, 100, SUCCESS);
      assertFilled(side.region(), 0, 50_000, 1);
    });
  }

  @ParameterizedTest
  @EnumSource(names = {"ALLOCATED", "BORROWED"})
  @Needs(Feature.DATA_IN_ORDER)
  @Tag("ORD-3")
  @Tag(SELFTEST)
  void theLastByteOfAWriteLandsLastWhereTheDeviceSaysSo(Exposure memory) throws Exception {
    connect();
    RemoteRegion target = b.call(side -> memory.open(side, SIZE));
    a.run(side -> side.put(side.domain().allocate(SIZE)));
    for (int i = 1; i <= 20; i++) {
      byte value = (byte) i;
      Pending<Void> watch =
          b.start(side -> {
            MemorySegment segment = Exposure.target(side).segment();
            byte[] expected = new byte[SIZE];
            Arrays.fill(expected, value);
            long deadline = System.nanoTime() + side.patience().toNanos();
            while ((byte) ValueLayout.JAVA_BYTE.varHandle().getAcquire(segment, SIZE - 1L) != value
                && deadline - System.nanoTime() > 0) {
              Thread.onSpinWait();
            }
            assertHolds(Exposure.target(side), 0, expected);
          });
      a.run(side -> {
        side.region().segment().fill(value);
        side.queuePair().postWrite(1, side.region(), 0, SIZE, target, 0);
        side.sent(1);
      });
      watch.get();
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  @Tag("ORD-1")
  @Tag("ORD-2")
  void aRandomMixOfWritesAndReadsActsAsIfRunOneByOne(long seed) throws Exception {
    List<RemoteRegion> keys = aliases();
    a.run(side -> {
      SplittableRandom random = new SplittableRandom(seed);
      byte[] model = new byte[SIZE];
      for (int round = 0; round < 30; round++) {
        runMix(side, keys, random, model);
      }
    });
  }

  private static void runMix(
      Side side, List<RemoteRegion> keys, SplittableRandom random, byte[] model) throws Exception {
    int count = 16;
    int slot = 4 * SIZE / count;
    Map<Integer, byte[]> reads = new HashMap<>();
    SendBatch batch = batch(side);
    for (int id = 0; id < count; id++) {
      int length = 1 + random.nextInt(random.nextBoolean() ? 100 : slot);
      int offset = random.nextInt(2000);
      RemoteRegion key = keys.get(random.nextInt(2));
      if (random.nextBoolean()) {
        batch.read(id, key, offset);
        reads.put(id, Arrays.copyOfRange(model, offset, offset + length));
      } else {
        long data = random.nextLong();
        fill(side.region(), (long) id * slot, length, data);
        System.arraycopy(pattern(data, length), 0, model, offset, length);
        batch.write(id, key, offset).fence();
      }
      batch.buffer(side.region(), (long) id * slot, length);
      if (random.nextBoolean()) {
        batch.post();
      }
    }
    batch.post();
    expectRun(side, sends(side), 0, count, SUCCESS);
    for (Map.Entry<Integer, byte[]> read : reads.entrySet()) {
      assertHolds(side.region(), (long) read.getKey() * slot, read.getValue());
    }
  }
}
