package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.REMOTE_ATOMIC;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;
import static io.verbs4j.Access.ZERO_BASED;
import static io.verbs4j.Attribute.ACCESS;
import static io.verbs4j.Attribute.RESPONDER_RESOURCES;
import static io.verbs4j.CompletionStatus.FLUSHED;
import static io.verbs4j.CompletionStatus.LOCAL_ACCESS_ERROR;
import static io.verbs4j.CompletionStatus.LOCAL_PROTECTION_ERROR;
import static io.verbs4j.CompletionStatus.REMOTE_ACCESS_ERROR;
import static io.verbs4j.CompletionStatus.REMOTE_INVALID_REQUEST;
import static io.verbs4j.CompletionStatus.RETRY_EXCEEDED;
import static io.verbs4j.QueuePairState.ERROR;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Bytes.word;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.AsyncEvent;
import io.verbs4j.Attributes;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Terms;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A peer reaches only what it was granted, also after earlier accesses that succeeded. */
class RemoteAccessTest extends DataPath {
  private static final String EVERYWHERE = "io.verbs4j.conformance.data.OneSided#everywhere";
  private static final int SIZE = 64;

  private RemoteRegion open(OneSided operation, Exposure memory) throws Exception {
    needs(operation.feature);
    needs(memory.features());
    connect();
    RemoteRegion target = b.call(side -> memory.open(side, SIZE));
    a.run(side -> operation.warm(side, target));
    return target;
  }

  /** Request 1 fails at both ends, and changes no word of either but the target's first. */
  private void assertDenied(String name) throws Exception {
    assertAccessRefused(name, 1);
    a.run(side -> assertThat(word(side.region(), 0)).isEqualTo(OneSided.MARK));
    b.run(side -> assertZero(Exposure.target(side), 8, SIZE - 8));
  }

  @ParameterizedTest
  @MethodSource(EVERYWHERE)
  @Tag("ERR-7")
  @Tag("MR-3")
  @Tag("MW-4")
  @Tag("IW-6")
  void noRightImpliesAnother(OneSided operation, Exposure memory) throws Exception {
    needs(operation.feature);
    needs(memory.features());
    connect();
    Set<Access> others = EnumSet.of(REMOTE_READ, REMOTE_WRITE, REMOTE_ATOMIC);
    others.remove(operation.right);
    RemoteRegion target = b.call(side -> memory.open(side, SIZE, others));
    OneSided allowed = operation == OneSided.READ ? OneSided.WRITE : OneSided.READ;
    a.run(side -> {
      allowed.warm(side, target);
      operation.post(side, 1, target, 8);
    });

    assertDenied(MAIN);
  }

  @ParameterizedTest
  @EnumSource
  @Tag("MR-3")
  void oneRightIsEnough(OneSided operation) throws Exception {
    needs(operation.feature);
    connect();
    RemoteRegion target =
        b.call(side -> Exposure.ALLOCATED.open(side, SIZE, Set.of(operation.right)));

    a.run(side -> operation.warm(side, target));
  }

  @ParameterizedTest
  @MethodSource(EVERYWHERE)
  @Tag("ERR-7")
  @Tag("MR-5")
  @Tag("IW-6")
  void theWordAfterTheEndIsOutOfReach(OneSided operation, Exposure memory) throws Exception {
    RemoteRegion target = open(operation, memory);
    a.run(side -> operation.post(side, 1, target, SIZE));

    assertDenied(MAIN);
  }

  @ParameterizedTest
  @CsvSource({
    "WRITE, SLICE, -1",
    "WRITE, SLICE, 57",
    "WRITE, BORROWED, 57",
    "WRITE, WINDOW_2, -1",
    "READ, SLICE, -1",
    "READ, ALLOCATED, 57",
    "READ, BORROWED, -1",
    "FETCH_AND_ADD, SLICE, -8",
    "WRITE, ALLOCATED, 4294967304",
    "READ, ALLOCATED, -9223372036854775800"
  })
  @Tag("ERR-7")
  @Tag("MR-5")
  void aRangeThatOverhangsEitherEndIsRefusedWhole(OneSided operation, Exposure memory, long offset)
      throws Exception {
    RemoteRegion target = open(operation, memory);
    a.run(side -> operation.post(side, 1, target, offset));

    assertDenied(MAIN);
  }

  @Test
  @Tag("ERR-7")
  @Tag("MR-5")
  void aRangeThatWrapsAroundTheAddressSpaceIsRefused() throws Exception {
    connect();
    RemoteRegion target =
        b.call(side ->
            side.put(
                    Exposure.TARGET,
                    side.domain().allocate(SIZE, LOCAL_WRITE, REMOTE_WRITE, ZERO_BASED))
                .remote());
    a.run(side -> {
      OneSided.WRITE.warm(side, target);
      OneSided.WRITE.post(side, 1, target, -4);
    });

    assertDenied(MAIN);
  }

  @ParameterizedTest
  @EnumSource(names = {"ALLOCATED", "BORROWED"})
  @Needs(Feature.COMPLETED_MEANS_PLACED)
  @Tag("ERR-7")
  @Tag("MR-5")
  void aLongWriteThatEndsOutsideChangesNoByte(Exposure memory) throws Exception {
    int size = 1 << 20;
    connect();
    RemoteRegion target = b.call(side -> memory.open(side, size));
    a.run(side -> {
      OneSided.READ.warm(side, target);
      MemoryRegion source = side.domain().allocate(size);
      fill(source, 0, size, 1);
      side.queuePair().postWrite(1, source, 0, size, target.address() + 1, target.key());
    });

    assertAccessRefused(MAIN, 1);
    b.run(side -> assertZero(Exposure.target(side), 0, size));
  }

  @ParameterizedTest
  @EnumSource
  @Tag("ERR-7")
  @Tag("ERR-2")
  @Tag("IW-6")
  void aWrongKeyIsAnEventAtTheTargetAndACompletionAtTheRequester(OneSided operation)
      throws Exception {
    RemoteRegion target = open(operation, Exposure.ALLOCATED);
    b.run(side -> receive(side, 5, 0, 8));
    a.run(side -> operation.post(side, MAIN, 1, target.address() + 8, target.key() ^ 1));

    assertDenied(MAIN);
    b.run(side -> side.expect(receives(side), 5, FLUSHED));
    if (!isIwarp()) {
      b.run(side ->
          assertThat(side.awaitEvent(AsyncEvent.Type.QUEUE_PAIR_ACCESS_ERROR).queuePair())
              .isSameAs(side.queuePair()));
      assertThat(a.call(Side::events)).isEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource
  @Tag("ERR-7")
  @Tag("MR-4")
  @Tag(SELFTEST)
  void aKeyIsWorthNothingOnAConnectionOfAnotherDomain(OneSided operation) throws Exception {
    RemoteRegion target = open(operation, Exposure.ALLOCATED);
    connect(
        OTHER, Shape.DEFAULT, (side, builder) -> side.builder(side.device().newProtectionDomain()));
    a.run(side -> operation.post(side, OTHER, 1, target.address() + 8, target.key()));

    assertDenied(OTHER);
    a.run(side -> operation.warm(side, target));
  }

  @ParameterizedTest
  @EnumSource(names = {"ALLOCATED", "BORROWED"})
  @Needs(Feature.WRITE_WITH_IMMEDIATE)
  @Tag("ERR-8")
  @Tag("ERR-2")
  void aWriteWithImmediateAndAWrongKeyFailsTheReceive(Exposure memory) throws Exception {
    RemoteRegion target = open(OneSided.WRITE, memory);
    b.run(side -> receive(side, 5, 0, 8));
    a.run(side ->
        batch(side)
            .write(1, target.address() + 8, target.key() ^ 1)
            .buffer(side.region(), 0, 8)
            .immediate(7)
            .post());

    assertDenied(MAIN);
    // On iWARP the write comes first, and never meets the receive.
    CompletionStatus[] statuses =
        isIwarp() ? oneOf(b, FLUSHED) : oneOf(b, LOCAL_ACCESS_ERROR, LOCAL_PROTECTION_ERROR);
    b.run(side -> side.expect(receives(side), 5, statuses));
  }

  @ParameterizedTest
  @EnumSource
  @Needs(Feature.CONNECT_BY_HAND)
  @Tag("ERR-10")
  @Tag("QP-7")
  void aQueuePairStopsServingAnOperationThatIsTakenFromIt(OneSided operation) throws Exception {
    RemoteRegion target = open(operation, Exposure.ALLOCATED);
    b.run(side -> {
      Set<Access> others = EnumSet.of(REMOTE_READ, REMOTE_WRITE, REMOTE_ATOMIC);
      others.remove(operation.right);
      side.queuePair().modify(READY_TO_SEND, Attributes.of(ACCESS, others));
    });
    a.run(side -> operation.post(side, 1, target, 8));

    assertRefused(MAIN, 1, oneOf(b, REMOTE_INVALID_REQUEST, REMOTE_ACCESS_ERROR));
    b.run(side -> assertZero(Exposure.target(side), 8, SIZE - 8));
  }

  @ParameterizedTest
  @EnumSource(names = {"READ", "FETCH_AND_ADD"})
  @Needs(Feature.CONNECT_BY_HAND)
  @Tag("ERR-10")
  void aQueuePairWithNoResponderResourcesServesOnlyWrites(OneSided operation) throws Exception {
    needs(operation.feature);
    ByHand.connect(a, ByHand.Tuning.NONE, b, all -> all.with(RESPONDER_RESOURCES, 0));
    RemoteRegion target = b.call(side -> Exposure.ALLOCATED.open(side, SIZE));
    a.run(side -> {
      OneSided.WRITE.warm(side, target);
      operation.post(side, 1, target, 8);
    });

    assertRefused(MAIN, 1, REMOTE_INVALID_REQUEST);
    b.run(side -> assertZero(Exposure.target(side), 8, SIZE - 8));
  }

  @ParameterizedTest
  @ValueSource(strings = {"error", "reset", "close", "disconnect"})
  @Tag("ST-3")
  void memoryIsOutOfReachOnceItsQueuePairHasStopped(String how) throws Exception {
    a.run(side -> side.build(MAIN, Shape.DEFAULT));
    b.run(side -> side.build(MAIN, Shape.DEFAULT));
    Duration timeout = a.call(side -> side.scaled(Duration.ofMillis(100)));
    Terms impatient = options -> options.withAckTimeout(timeout).withRetryCount(2);
    join(a, b, MAIN, impatient, impatient);
    RemoteRegion target = b.call(side -> Exposure.ALLOCATED.open(side, SIZE));
    a.run(side -> OneSided.WRITE.warm(side, target));
    b.run(side -> {
      switch (how) {
        case "error" -> side.queuePair().modify(ERROR);
        case "reset" -> side.queuePair().reset();
        case "close" -> side.queuePair().close();
        default -> side.connection().disconnect();
      }
    });

    a.run(side -> {
      OneSided.WRITE.post(side, 1, target, 8);
      if (side.bothHave(Feature.COMPLETED_MEANS_PLACED)) {
        side.expect(sends(side), 1, RETRY_EXCEEDED, FLUSHED);
      }
      awaitError(side, MAIN);
    });
    b.run(side -> assertZero(Exposure.target(side), 8, SIZE - 8));
  }
}
