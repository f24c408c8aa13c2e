package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.READ_SINK;
import static io.verbs4j.Access.REMOTE_ATOMIC;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;
import static io.verbs4j.Access.ZERO_BASED;
import static io.verbs4j.CompletionStatus.LOCAL_OPERATION_ERROR;
import static io.verbs4j.CompletionStatus.LOCAL_PROTECTION_ERROR;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Bytes.word;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static io.verbs4j.conformance.harness.Side.allRights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import io.verbs4j.Access;
import io.verbs4j.Allocation;
import io.verbs4j.AllocationOptions;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Query;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Registering, addressing and revoking memory. */
class RegionTest extends DataPath {
  @Test
  @Tag("MR-2")
  @Tag("ZL-2")
  void whatCannotBeRegisteredIsRefusedWithItsCause() throws Exception {
    a.run(side -> {
      ProtectionDomain domain = side.device().newProtectionDomain();
      for (Access right : List.of(REMOTE_WRITE, REMOTE_ATOMIC, READ_SINK)) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> domain.allocate(64, right, REMOTE_READ))
            .withMessageContainingAll(right.name(), "LOCAL_WRITE");
      }
      assertThatIllegalArgumentException().isThrownBy(() -> domain.allocate(0));
      assertThatIllegalArgumentException()
          .isThrownBy(() -> domain.registerBorrowed(ByteBuffer.allocate(64)))
          .withMessageContaining("heap");
      assertThatIllegalArgumentException()
          .isThrownBy(
              () -> domain.registerBorrowed(Arena.ofAuto().allocate(64).asReadOnly(), LOCAL_WRITE))
          .withMessageContaining("read-only");
      try (Arena arena = Arena.ofConfined()) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> domain.registerBorrowed(arena.allocate(64)))
            .withMessageContaining("confined");
      }
      domain.allocate(64, REMOTE_READ).close();
      domain.close();
    });
  }

  @Test
  @Tag("MR-6")
  void allocatedMemoryIsZeroedAlignedAndAddressedByItsVirtualAddress() throws Exception {
    a.run(side -> {
      for (Access[] rights : List.of(new Access[0], allRights(), new Access[0], allRights())) {
        AllocationOptions options = AllocationOptions.DEFAULT.withAlignment(1 << 21);
        MemorySegment kept;
        try (MemoryRegion region = side.domain().allocate(5000, options, rights)) {
          kept = region.segment();
          assertThat(region.address()).isEqualTo(kept.address());
          assertThat(region.address() % (1 << 21)).isZero();
          assertThat(region.length()).isEqualTo(5000);
          assertZero(region, 0, 5000);
          fill(region, 0, 5000, 1);
        }
        assertThatIllegalStateException().isThrownBy(() -> kept.get(ValueLayout.JAVA_BYTE, 0));
      }
    });
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 0x7000_0000L, Long.MIN_VALUE - 4096, -0x10_0000L})
  @Tag("MR-6")
  void aRegionWithAChosenAddressIsReachedThereByBothKeys(long address) throws Exception {
    Query<RemoteRegion> register =
        side -> {
          Allocation memory = side.own(Rdma.allocate(3 * 4096));
          MemoryRegion region = side.domain().registerAt(address, memory, 4096, 8192, allRights());
          return side.put(region).remote();
        };
    connect();
    a.run(register::ask);
    RemoteRegion target = b.call(register);
    assertThat(target.address()).isEqualTo(address);
    b.run(side -> receive(side, 1, 100, 64));

    a.run(side -> {
      for (int seed = 0; seed < WARM; seed++) {
        fill(side.region(), 4090, 64, seed);
        side.queuePair().postWrite(1, side.region(), 4090, 64, address + 4080, target.key());
        side.queuePair().postRead(2, side.region(), 8000, 64, address + 4080, target.key());
        expectRun(side, sends(side), 1, 2, SUCCESS);
        assertFilled(side.region(), 8000, 64, seed);
      }
      send(side, 3, 8000, 64);
    });
    b.run(side -> {
      side.received(1);
      assertFilled(side.region(), 100, 64, WARM - 1);
      assertFilled(side.region(), 4080, 64, WARM - 1);
    });
  }

  @Test
  @Tag("MR-6")
  void aZeroBasedRegionIsAddressedByOffsetAlone() throws Exception {
    connect();
    RemoteRegion target =
        b.call(side ->
            side.put(side.domain().allocate(64, LOCAL_WRITE, REMOTE_WRITE, ZERO_BASED)).remote());
    long virtual = b.call(side -> side.region().segment().address());
    assertThat(target.address()).isZero();
    a.run(side -> {
      OneSided.WRITE.warm(side, target);
      OneSided.WRITE.post(side, MAIN, 1, virtual + 8, target.key());
    });

    assertAccessRefused(MAIN, 1);
    b.run(side -> {
      assertThat(word(side.region(), 0)).isEqualTo(OneSided.MARK);
      assertZero(side.region(), 8, 56);
    });
  }

  @Test
  @Tag("MR-4")
  void oneAllocationServesTwoDomainsAndOutlivesEitherRegion() throws Exception {
    connect();
    connect(
        OTHER, Shape.DEFAULT, (side, builder) -> side.builder(side.device().newProtectionDomain()));
    List<RemoteRegion> keys =
        b.call(side -> {
          Allocation pool = side.own(Rdma.allocate(64));
          return List.of(
              side.put(side.domain().register(pool, allRights())).remote(),
              side.put(OTHER, side.queuePair(OTHER).domain().register(pool, allRights())).remote());
        });
    a.run(side -> {
      OneSided.WRITE.warm(side, keys.get(0));
      OneSided.READ.warm(side, OTHER, keys.get(1));
    });
    b.run(side -> {
      side.region().close();
      fill(side.region(OTHER), 8, 56, 1);
    });

    a.run(side -> {
      side.queuePair(OTHER).postRead(1, side.region(), 64, 64, keys.get(1), 0);
      side.expect(side.queuePair(OTHER).sendCompletions(), 1, SUCCESS);
      assertThat(word(side.region(), 64)).isEqualTo(OneSided.MARK);
      assertFilled(side.region(), 72, 56, 1);
    });
  }

  @ParameterizedTest
  @EnumSource
  @Tag("MR-7")
  @Tag(SELFTEST)
  void closingARegionRevokesItsKeyAtOnce(OneSided operation) throws Exception {
    needs(operation.feature);
    connect();
    RemoteRegion target = b.call(RegionTest::registerPool);
    a.run(side -> operation.warm(side, target));
    b.run(side -> {
      side.region().close();
      side.put(side.domain().register(side.get(Allocation.class), allRights()));
    });
    a.run(side -> operation.post(side, 1, target, 8));

    assertAccessRefused(MAIN, 1);
    b.run(side -> assertZero(side.region(), 8, 8));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag("MR-7")
  void noByteChangesOnceARegionThatIsBeingWrittenHasClosed(boolean borrowed) throws Exception {
    int size = 1 << 20;
    connect();
    RemoteRegion target =
        b.call(side -> {
          Allocation memory = side.put(side.own(Rdma.allocate(size)));
          return side.put(
                  borrowed
                      ? side.domain().registerBorrowed(memory.segment(), allRights())
                      : side.domain().register(memory, allRights()))
              .remote();
        });
    a.run(side -> OneSided.READ.warm(side, target));
    Pending<Void> writer =
        a.start(side -> {
          MemoryRegion source = side.domain().allocate(size);
          fill(source, 0, size, 1);
          long deadline = System.nanoTime() + side.patience().toNanos();
          do {
            assertThat(deadline - System.nanoTime())
                .as("time left for the writes to fail")
                .isPositive();
            side.queuePair().postWrite(1, source, 0, size, target, 0);
          } while (side.next(sends(side)).status() == SUCCESS);
        });

    b.run(side -> {
      side.until("the first write", () -> word(side.region(), size - 8) != 0);
      side.region().close();
      side.get(Allocation.class).segment().fill((byte) 0);
    });
    writer.get();
    b.run(side ->
        assertThat(
                side.get(Allocation.class)
                    .segment()
                    .mismatch(MemorySegment.ofArray(new byte[size])))
            .isEqualTo(-1));
  }

  @ParameterizedTest
  @ValueSource(strings = {"send", "receive", "read"})
  @Tag("MR-7")
  void freeingABufferInMidTransferEndsItsRequestEitherWay(String request) throws Exception {
    int size = 8 << 20;
    connect();
    RemoteRegion source = b.call(side -> Exposure.BORROWED.open(side, size));
    a.run(side -> side.put(side.domain().allocate(size, allRights())));
    b.run(side -> {
      side.put(side.domain().allocate(size, LOCAL_WRITE));
      receive(side, 1, 0, size);
    });
    a.run(side -> {
      if (request.equals("read")) {
        side.queuePair().postRead(1, side.region(), 0, size, source, 0);
      } else {
        send(side, 1, 0, size);
      }
      if (!request.equals("receive")) {
        side.region().close();
      }
    });

    if (request.equals("receive")) {
      b.run(side -> {
        side.region().close();
        side.expect(receives(side), 1, SUCCESS, LOCAL_PROTECTION_ERROR, LOCAL_OPERATION_ERROR);
      });
    } else {
      a.run(side -> side.expect(sends(side), 1, SUCCESS, LOCAL_PROTECTION_ERROR));
    }
  }

  @Test
  @Tag("MR-8")
  void reregisteringChangesRightsRangeAndDomain() throws Exception {
    connect();
    connect(
        OTHER, Shape.DEFAULT, (side, builder) -> side.builder(side.device().newProtectionDomain()));
    RemoteRegion before =
        b.call(side -> side.put(side.domain().allocate(8192, REMOTE_READ)).remote());
    a.run(side -> OneSided.READ.warm(side, before));
    RemoteRegion after =
        b.call(side -> {
          side.region()
              .reregister(side.queuePair(OTHER).domain(), 4096, 64, LOCAL_WRITE, REMOTE_WRITE);
          assertThat(side.region().access()).containsOnly(LOCAL_WRITE, REMOTE_WRITE);
          return side.region().remote();
        });
    assertThat(after.address()).isEqualTo(before.address() + 4096);
    assertThat(after.length()).isEqualTo(64);

    a.run(side -> {
      OneSided.WRITE.warm(side, OTHER, after);
      OneSided.READ.post(side, 1, before, 4096);
    });
    assertAccessRefused(MAIN, 1);
    b.run(side -> assertThat(word(side.region(), 0)).isEqualTo(OneSided.MARK));
  }

  @Test
  @Tag("MR-8")
  void aRightThatReregisteringTookAwayIsGone() throws Exception {
    connect();
    RemoteRegion before = b.call(RegionTest::registerPool);
    a.run(side -> OneSided.WRITE.warm(side, before));
    RemoteRegion after =
        b.call(side -> {
          side.region().reregister(REMOTE_READ);
          return side.region().remote();
        });
    a.run(side -> {
      OneSided.READ.warm(side, after);
      assertThat(word(side.region(), 0)).isEqualTo(OneSided.MARK);
      OneSided.WRITE.post(side, 1, after, 8);
    });

    assertAccessRefused(MAIN, 1);
    b.run(side -> assertZero(side.region(), 8, 8));
  }

  @Test
  @Tag("MR-8")
  void memoryAllocatedWithNoRemoteRightCanBeGivenOne() throws Exception {
    connect();
    RemoteRegion target =
        b.call(side -> {
          side.put(side.domain().allocate(64, LOCAL_WRITE)).reregister(LOCAL_WRITE, REMOTE_WRITE);
          return side.region().remote();
        });

    a.run(side -> OneSided.WRITE.warm(side, target));
    b.run(side -> assertThat(word(side.region(), 0)).isEqualTo(OneSided.MARK));
  }

  @Test
  @Tag("MR-8")
  void aFailedReregistrationLeavesTheRegionAsItWas() throws Exception {
    connect();
    RemoteRegion target = b.call(RegionTest::registerPool);
    b.run(side -> {
      assertThatIllegalArgumentException().isThrownBy(() -> side.region().reregister(REMOTE_WRITE));
      assertThatIndexOutOfBoundsException()
          .isThrownBy(() -> side.region().reregister(side.domain(), 8, 64, allRights()));
      assertThat(side.region().remote()).isEqualTo(target);
    });

    a.run(side -> OneSided.WRITE.warm(side, target));
    b.run(side -> side.region().close());
  }

  private static RemoteRegion registerPool(Side side) throws RdmaException {
    Allocation pool = side.put(side.own(Rdma.allocate(64)));
    return side.put(side.domain().register(pool, allRights())).remote();
  }
}
