package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.READ_SINK;
import static io.verbs4j.CompletionStatus.FLUSHED;
import static io.verbs4j.CompletionStatus.LOCAL_LENGTH_ERROR;
import static io.verbs4j.CompletionStatus.LOCAL_OPERATION_ERROR;
import static io.verbs4j.CompletionStatus.LOCAL_PROTECTION_ERROR;
import static io.verbs4j.CompletionStatus.REMOTE_ACCESS_ERROR;
import static io.verbs4j.CompletionStatus.REMOTE_INVALID_REQUEST;
import static io.verbs4j.CompletionStatus.REMOTE_OPERATION_ERROR;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.assertZero;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static io.verbs4j.conformance.harness.Side.REGION_BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Allocation;
import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import java.lang.foreign.ValueLayout;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults of sends, receives and local buffers on a reliable connection, at both ends. */
class FailureTest extends DataPath {
  @ParameterizedTest
  @ValueSource(ints = {0, 8, 50_000})
  @Tag("ERR-5")
  @Tag("ERR-2")
  @Tag("WC-1")
  @Tag("IW-4")
  @Tag(SELFTEST)
  void aSendThatIsTooLongFailsBothEndsAndStaysWithinTheReceive(int room) throws Exception {
    connect();
    b.run(side -> {
      receive(side, 5, 0, room);
      receive(side, 6, 60_000, 64);
    });
    a.run(side -> {
      fill(side.region(), 0, room + 1, 1);
      send(side, 1, 0, room + 1);
    });

    assertRefused(MAIN, 1, REMOTE_INVALID_REQUEST);
    CompletionStatus[] statuses = oneOf(b, LOCAL_LENGTH_ERROR, REMOTE_INVALID_REQUEST);
    b.run(side -> {
      Completed failed = side.expect(receives(side), 5, statuses);
      assertThat(failed.opcode()).isEqualTo(CompletionOpcode.RECEIVE);
      assertThat(failed.queuePair()).isEqualTo(side.queuePair().number());
      side.expect(receives(side), 6, FLUSHED);
      assertZero(side.region(), room, REGION_BYTES - room);
    });
    if (isIwarp()) {
      b.run(side -> side.awaitEvent(AsyncEvent.Type.QUEUE_PAIR_FATAL));
    } else {
      assertThat(b.call(Side::events)).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {8, 50_000})
  @Tag("ERR-6")
  @Tag("MR-7")
  void aReceiveWhoseRegionWasClosedFailsBothEnds(int size) throws Exception {
    connect();
    b.run(side -> {
      Allocation memory = side.put(side.own(Rdma.allocate(size)));
      try (MemoryRegion region = side.domain().register(memory, LOCAL_WRITE)) {
        side.queuePair().postReceive(5, region, 0, size);
      }
    });
    a.run(side -> {
      fill(side.region(), 0, size, 1);
      send(side, 1, 0, size);
    });

    assertRefused(MAIN, 1, REMOTE_OPERATION_ERROR);
    CompletionStatus[] statuses = oneOf(b, LOCAL_PROTECTION_ERROR, LOCAL_OPERATION_ERROR);
    b.run(side -> {
      side.expect(receives(side), 5, statuses);
      assertThat(side.get(Allocation.class).segment().toArray(ValueLayout.JAVA_BYTE))
          .containsOnly(0);
    });
  }

  @ParameterizedTest
  @ValueSource(strings = {"send", "write", "write with a wrong key"})
  @Needs(Feature.SEND_QUEUE_DRAIN)
  @Tag("ERR-3")
  @Tag("MR-7")
  @Tag("WR-5")
  void aSourceThatWasClosedFailsTheRequesterAlone(String request) throws Exception {
    connectByHand(MAIN, Shape.DEFAULT);
    RemoteRegion target = b.call(side -> Exposure.ALLOCATED.open(side, 64));
    b.run(side -> receive(side, 5, 0, 64));
    a.run(side -> {
      OneSided.READ.warm(side, target);
      whileHeld(
          side,
          s -> {
            try (MemoryRegion source = s.domain().allocate(64)) {
              fill(source, 0, 64, 1);
              int key = request.equals("write") ? target.key() : ~target.key();
              SendBatch batch =
                  request.equals("send")
                      ? batch(s).send(1)
                      : batch(s).write(1, target.address(), key);
              batch.buffer(source, 0, 64).unsignalled().send(2).post();
            }
          });
      side.expect(sends(side), 1, LOCAL_PROTECTION_ERROR);
      side.expect(sends(side), 2, FLUSHED);
      awaitError(side, MAIN);
    });

    b.run(side -> {
      side.expectNothing(receives(side));
      assertThat(side.queuePair().state()).isEqualTo(READY_TO_SEND);
      assertZero(Exposure.target(side), 0, 64);
    });
  }

  @ParameterizedTest
  @CsvSource({
    "READ, ALLOCATED",
    "READ, BORROWED",
    "FETCH_AND_ADD, ALLOCATED",
    "FETCH_AND_ADD, BORROWED"
  })
  @Needs(Feature.SEND_QUEUE_DRAIN)
  @Tag("ERR-4")
  @Tag("MR-7")
  void aSinkThatWasClosedFailsTheRequestAndIsLeftAlone(OneSided operation, Exposure memory)
      throws Exception {
    needs(operation.feature);
    connect();
    RemoteRegion target = b.call(side -> memory.open(side, 64));
    b.run(side -> fill(Exposure.target(side), 0, 64, 1));

    a.run(side -> {
      Allocation sink = side.own(Rdma.allocate(8));
      operation.warm(side, target);
      whileHeld(
          side,
          s -> {
            try (MemoryRegion region = s.domain().register(sink, LOCAL_WRITE, READ_SINK)) {
              operation
                  .stage(batch(s), 1, target.address(), target.key())
                  .buffer(region, 0, 8)
                  .post();
            }
          });
      side.expect(sends(side), 1, LOCAL_PROTECTION_ERROR);
      awaitError(side, MAIN);
      assertThat(sink.segment().get(ValueLayout.JAVA_LONG, 0)).isZero();
    });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Needs(Feature.COMPLETED_MEANS_PLACED)
  @Tag("ERR-1")
  @Tag("WR-5")
  @Tag("WC-1")
  @Tag(SELFTEST)
  void requestsBeforeAFailureSucceedAndThoseAfterItHaveNoEffect(boolean sendFails)
      throws Exception {
    connect();
    RemoteRegion target = b.call(side -> Exposure.ALLOCATED.open(side, 64));
    b.run(side -> {
      receive(side, 1, 0, 8);
      receive(side, 2, 8, sendFails ? 4 : 8);
    });
    a.run(side -> {
      MemoryRegion region = side.region();
      OneSided.READ.warm(side, target);
      fill(region, 0, 8, 1);
      receive(side, 9, 64, 8);
      SendBatch batch = batch(side).send(1).buffer(region, 0, 8);
      batch.write(2, target, 0).buffer(region, 0, 8);
      (sendFails ? batch.send(3) : batch.write(3, 0, 0)).buffer(region, 0, 8).unsignalled();
      batch.write(4, target, 8).buffer(region, 0, 8).unsignalled();
      batch.read(5, target, 0).buffer(region, 16, 8).send(6).buffer(region, 0, 4).post();

      expectRun(side, sends(side), 1, 2, SUCCESS);
      side.expect(sends(side), 3, sendFails ? REMOTE_INVALID_REQUEST : REMOTE_ACCESS_ERROR);
      RdmaException cause = side.queuePair().failure();
      assertThat(side.expect(sends(side), 4, FLUSHED).opcode())
          .isEqualTo(CompletionOpcode.RDMA_WRITE);
      assertThat(side.expect(sends(side), 5, FLUSHED).opcode())
          .isEqualTo(CompletionOpcode.RDMA_READ);
      side.expect(sends(side), 6, FLUSHED);
      side.expect(receives(side), 9, FLUSHED);
      assertZero(region, 16, 8);
      assertThat(cause.reason()).isEqualTo(RdmaException.Reason.REQUEST_FAILED);
      side.connection().disconnect();
      assertThat(side.queuePair().failure()).isSameAs(cause);
    });

    b.run(side -> {
      side.received(1);
      assertThat(side.next(receives(side)).status()).isNotEqualTo(SUCCESS);
      assertFilled(Exposure.target(side), 0, 8, 1);
      assertZero(Exposure.target(side), 8, 56);
    });
  }

  @Test
  @Tag("ERR-1")
  @Tag("IW-5")
  @Tag("IW-10")
  @Tag(SELFTEST)
  void aFailureFlushesBothQueuesOfItsConnectionAndNoOther() throws Exception {
    connect();
    connect(OTHER, Shape.DEFAULT);
    RemoteRegion source = b.call(side -> side.region().remote());
    b.run(side -> receive(side, 5, 0, 8));
    a.run(side -> {
      receive(side, 6, 8, 8);
      batch(side).write(1, 0, 0).buffer(side.region(), 0, 8).post();
      side.queuePair().postRead(2, side.region(), 0, 8, source, 0);
    });

    assertAccessRefused(MAIN, 1);
    a.run(side -> {
      assertThat(side.next(sends(side)).status()).isNotEqualTo(SUCCESS);
      side.expect(receives(side), 6, FLUSHED);
    });
    b.run(side -> side.expect(receives(side), 5, FLUSHED));
    assertCarriesAMessage(OTHER);
  }
}
