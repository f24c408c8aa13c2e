package io.verbs4j.conformance.data;

import static io.verbs4j.CompletionStatus.FLUSHED;
import static io.verbs4j.CompletionStatus.LOCAL_LENGTH_ERROR;
import static io.verbs4j.CompletionStatus.LOCAL_PROTECTION_ERROR;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.QueuePairState.SEND_QUEUE_ERROR;
import static io.verbs4j.QueuePairType.UNRELIABLE_CONNECTED;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Needs;
import java.util.EnumSet;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@Needs({Feature.UNRELIABLE_CONNECTED, Feature.CONNECT_BY_HAND})
class UnreliableConnectionTest extends DataPath {
  @BeforeEach
  void connectUnreliably() throws Exception {
    connectByHand(MAIN, (side, builder) -> builder.type(UNRELIABLE_CONNECTED));
  }

  @ParameterizedTest
  @EnumSource
  @Tag("WR-1")
  @Tag("MW-3")
  @Tag("ORD-2")
  @Tag(SELFTEST)
  void itCarriesSendsAndWrites(Exposure memory) throws Exception {
    int size = 20_000;
    needs(memory.features());
    RemoteRegion target = b.call(side -> memory.open(side, size));
    for (int i = 0; i < WARM; i++) {
      int seed = i;
      b.run(side -> receive(side, 1, 0, size));
      a.run(side -> {
        fill(side.region(), 0, size, seed);
        side.queuePair().postWrite(1, side.region(), 0, size, target, 0);
        send(side, 2, 0, size);
        expectRun(side, sends(side), 1, 2, SUCCESS);
      });

      b.run(side -> {
        assertThat(side.received(1).length()).isEqualTo(size);
        assertFilled(side.region(), 0, size, seed);
        assertFilled(Exposure.target(side), 0, size, seed);
      });
    }
    assertCarriesAMessage(b, a, MAIN);
  }

  @Test
  @Needs({Feature.WRITE_WITH_IMMEDIATE, Feature.WINDOWS_TYPE_2})
  @Tag("WR-1")
  void itCarriesImmediatesAndInvalidations() throws Exception {
    RemoteRegion target = b.call(side -> Exposure.WINDOW_2.open(side, 8));
    b.run(side -> side.queuePair().newReceiveBatch(2).receive(1).receive(2).post());
    a.run(side -> {
      SendBatch batch = batch(side).write(1, target, 0).buffer(side.region(), 0, 8).immediate(7);
      batch.send(2).invalidating(target.key()).post();
    });

    b.run(side -> {
      assertThat(side.received(1).immediate()).isEqualTo(7);
      assertThat(side.received(2).invalidatedKey()).isEqualTo(target.key());
    });
  }

  @Test
  @Tag("WR-1")
  @Tag("ORD-4")
  void itRefusesReadsAtomicsAndFences() throws Exception {
    a.run(side -> {
      for (OneSided operation : EnumSet.complementOf(EnumSet.of(OneSided.WRITE))) {
        assertThatExceptionOfType(UnsupportedOperationException.class)
            .isThrownBy(() -> operation.stage(batch(side), 1, 0, 0))
            .withMessageContaining("UNRELIABLE_CONNECTED");
      }
      assertThatIllegalArgumentException().isThrownBy(() -> batch(side).send(1).fence());
    });

    assertCarriesAMessage(MAIN);
  }

  @ParameterizedTest
  @ValueSource(ints = {8, 20_000})
  @Tag("WR-1")
  @Tag("MR-5")
  void whatThePeerCannotTakeIsDroppedAndTheConnectionGoesOn(int size) throws Exception {
    RemoteRegion target = b.call(side -> Exposure.ALLOCATED.open(side, size));
    a.run(side -> {
      fill(side.region(), 0, size, 1);
      send(side, 1, 0, size);
      side.queuePair().postWrite(2, side.region(), 0, size, target.address(), ~target.key());
      side.queuePair().postWrite(3, side.region(), 0, size, target.address() + 1, target.key());
      expectRun(side, sends(side), 1, 3, SUCCESS);
    });
    b.run(side -> side.expectNothing(receives(side)));

    assertCarriesAMessage(MAIN);
    b.run(side -> assertZero(Exposure.target(side), 0, size));
  }

  @Test
  @Tag("ERR-5")
  void aSendThatIsTooLongIsNoFaultAtTheSender() throws Exception {
    b.run(side -> receive(side, 1, 0, 8));
    a.run(side -> {
      fill(side.region(), 0, 9, 1);
      send(side, 1, 0, 9);
      send(side, 2, 0, 4);
      expectRun(side, sends(side), 1, 2, SUCCESS);
    });

    b.run(side -> {
      Completed received = side.expect(receives(side), 1, SUCCESS, LOCAL_LENGTH_ERROR);
      assertThat(received.length()).isEqualTo(received.status() == SUCCESS ? 4 : 0);
      assertZero(side.region(), 8, 8);
    });
    a.run(side -> assertThat(side.queuePair().state()).isEqualTo(READY_TO_SEND));
  }

  @Test
  @Tag("ST-6")
  @Tag("QP-7")
  void aSendErrorFlushesOnlySends() throws Exception {
    a.run(side -> {
      MemoryRegion doomed = side.domain().allocate(8);
      SendBatch batch = batch(side).send(1).buffer(doomed, 0, 8).send(2);
      doomed.close();
      batch.post();
      side.expect(sends(side), 1, LOCAL_PROTECTION_ERROR);
      side.expect(sends(side), 2, FLUSHED);
      assertThat(side.queuePair().state()).isEqualTo(SEND_QUEUE_ERROR);
    });
    assertCarriesAMessage(b, a, MAIN);

    a.run(side -> side.queuePair().modify(READY_TO_SEND));
    assertCarriesAMessage(a, b, MAIN);
  }
}
