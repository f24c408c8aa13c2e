package io.verbs4j.conformance.data;

import static io.verbs4j.CompletionStatus.LOCAL_PROTECTION_ERROR;
import static io.verbs4j.CompletionStatus.REMOTE_OPERATION_ERROR;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Bytes.pattern;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static io.verbs4j.conformance.harness.Side.allRights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.management.OperatingSystemMXBean;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.Side;
import java.lang.foreign.Arena;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where registered memory meets the JVM: offsets beyond an int, the collector, and arenas. */
class JavaMemoryTest extends DataPath {
  private static final long FIVE_GIB = 5L << 30;

  @Test
  @Tag("F-1")
  @Tag("long")
  void transfersCrossOffsetsThatOverflowAnInt() throws Exception {
    assumeTrue(b.call(JavaMemoryTest::canHoldFiveGib), "the device cannot register 5 GiB");
    int size = 20_000;
    connect();
    RemoteRegion target =
        b.call(side -> side.put(side.domain().allocate(FIVE_GIB, allRights())).remote());
    for (long middle : new long[] {1L << 31, 1L << 32, FIVE_GIB - size / 2}) {
      long offset = middle - size / 2;
      a.run(side -> {
        fill(side.region(), 0, size, offset);
        side.queuePair().postWrite(1, side.region(), 0, size, target, offset);
        side.queuePair().postRead(2, side.region(), size, size, target, offset);
        expectRun(side, sends(side), 1, 2, SUCCESS);
        assertFilled(side.region(), size, size, offset);
        receive(side, 3, 2L * size, size);
      });
      b.run(side -> {
        assertFilled(side.region(), offset, size, offset);
        send(side, 3, offset, size);
        side.sent(3);
        receive(side, 4, offset, size);
      });
      a.run(side -> {
        side.received(3);
        assertFilled(side.region(), 2L * size, size, offset);
        fill(side.region(), 0, size, ~offset);
        send(side, 4, 0, size);
        side.sent(4);
      });
      b.run(side -> {
        side.received(4);
        assertFilled(side.region(), offset, size, ~offset);
        assertZero(side.region(), 0, size);
      });
    }
  }

  /** A kernel device pins every page. */
  private static boolean canHoldFiveGib(Side side) {
    long memory =
        ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
    return limit(side, Limit.REGION_BYTES) >= FIVE_GIB
        && (side.isSoftware() || memory > 2 * FIVE_GIB);
  }

  @Test
  @Tag("F-2")
  void aRegisteredBufferSurvivesWithNoReferenceToItOrItsRegion() throws Exception {
    int size = 30_000;
    connect();
    List<RemoteRegion> targets =
        b.call(side -> {
          ByteBuffer buffer = ByteBuffer.allocateDirect(size);
          side.put(new WeakReference<>(buffer));
          return List.of(
              side.domain().registerBorrowed(buffer, allRights()).remote(),
              side.domain().allocate(size, allRights()).remote());
        });
    b.run(side -> {
      WeakReference<Object> garbage = new WeakReference<>(new Object());
      side.until(
          "a collection",
          () -> {
            System.gc();
            return garbage.get() == null;
          });
    });

    a.run(side -> {
      for (RemoteRegion target : targets) {
        fill(side.region(), 0, size, target.key());
        side.queuePair().postWrite(1, side.region(), 0, size, target, 0);
        side.queuePair().postRead(2, side.region(), size, size, target, 0);
        expectRun(side, sends(side), 1, 2, SUCCESS);
        assertFilled(side.region(), size, size, target.key());
      }
    });
    b.run(side ->
        assertThat(side.get(WeakReference.class).get())
            .isEqualTo(ByteBuffer.wrap(pattern(targets.getFirst().key(), size))));
  }

  @ParameterizedTest
  @EnumSource
  @Tag("MR-7")
  void aTargetWhoseArenaWasClosedIsAnAccessError(OneSided operation) throws Exception {
    needsSoftware();
    needs(operation.feature);
    connect();
    RemoteRegion target = b.call(side -> borrowAndFree(side, 64).remote());
    a.run(side -> operation.post(side, 1, target, 0));

    assertAccessRefused(MAIN, 1);
  }

  @ParameterizedTest
  @ValueSource(ints = {8, 50_000})
  @Tag("ERR-3")
  void aSourceWhoseArenaWasClosedIsAProtectionError(int size) throws Exception {
    needsSoftware();
    connect();
    b.run(side -> receive(side, 2, 0, size));

    a.run(side -> {
      side.queuePair().postSend(1, borrowAndFree(side, size), 0, size);
      side.expect(sends(side), 1, LOCAL_PROTECTION_ERROR);
      awaitError(side, MAIN);
    });
  }

  @ParameterizedTest
  @EnumSource(names = {"ALLOCATED", "BORROWED"})
  @Tag("ERR-4")
  void aSinkWhoseArenaWasClosedIsAProtectionError(Exposure memory) throws Exception {
    needsSoftware();
    connect();
    RemoteRegion source = b.call(side -> memory.open(side, 64));

    a.run(side -> {
      OneSided.READ.warm(side, source);
      side.queuePair().postRead(1, borrowAndFree(side, 64), 0, 64, source, 0);
      side.expect(sends(side), 1, LOCAL_PROTECTION_ERROR);
    });
  }

  @ParameterizedTest
  @ValueSource(ints = {8, 50_000})
  @Tag("ERR-6")
  void aReceiveWhoseArenaWasClosedIsAProtectionError(int size) throws Exception {
    needsSoftware();
    connect();
    b.run(side -> side.queuePair().postReceive(2, borrowAndFree(side, size), 0, size));
    a.run(side -> send(side, 1, 0, size));

    assertRefused(MAIN, 1, REMOTE_OPERATION_ERROR);
    b.run(side -> side.expect(receives(side), 2, LOCAL_PROTECTION_ERROR));
  }

  private static MemoryRegion borrowAndFree(Side side, int size) throws RdmaException {
    try (Arena arena = Arena.ofShared()) {
      return side.domain().registerBorrowed(arena.allocate(size, 8), allRights());
    }
  }
}
