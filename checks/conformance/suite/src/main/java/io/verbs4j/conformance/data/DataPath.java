package io.verbs4j.conformance.data;

import static io.verbs4j.Attribute.CURRENT_STATE;
import static io.verbs4j.CompletionStatus.REMOTE_ACCESS_ERROR;
import static io.verbs4j.CompletionStatus.RETRY_EXCEEDED;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.QueuePairState.ERROR;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.QueuePairState.SEND_QUEUE_DRAINED;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static io.verbs4j.conformance.harness.Side.REGION_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.RdmaException;
import io.verbs4j.SendBatch;
import io.verbs4j.Transport;
import io.verbs4j.conformance.harness.Bytes;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Query;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Step;
import java.util.stream.Stream;

/** What the tests of the data path share. Steps that take no name use the main queue pair. */
abstract class DataPath extends Conformance {
  static final String OTHER = "other";

  /** Accesses after which a provider that caches a peer's region has done so. */
  static final int WARM = 3;

  /** Where {@link #assertCarriesAMessage} keeps its bytes, clear of what tests use. */
  private static final int PROBE_AT = REGION_BYTES - 64;

  private static final long PROBE_ID = 9_000_000;

  final boolean isIwarp() {
    return a.transport() == Transport.IWARP;
  }

  /** For a promise of verbs4j's own devices, where a NIC would use freed memory or a stale name. */
  final void needsSoftware() {
    assumeTrue(a.isSoftware() && b.isSoftware(), "only software providers promise this");
  }

  final void assertCarriesAMessage(String name) throws Exception {
    assertCarriesAMessage(a, b, name);
  }

  static void assertCarriesAMessage(End from, End to, String name) throws Exception {
    long seed = System.nanoTime();
    to.run(side -> side.queuePair(name).postReceive(PROBE_ID, side.region(), PROBE_AT, 64));
    from.run(side -> {
      fill(side.region(), PROBE_AT, 64, seed);
      side.queuePair(name).postSend(PROBE_ID, side.region(), PROBE_AT, 64);
      side.expect(side.queuePair(name).sendCompletions(), PROBE_ID, SUCCESS);
    });
    to.run(side -> {
      side.expect(side.queuePair(name).receiveCompletions(), PROBE_ID, SUCCESS);
      assertFilled(side.region(), PROBE_AT, 64, seed);
    });
  }

  /** Resets both main queue pairs, checks each, connects them again and uses them both ways. */
  final void assertReconnectsAfterReset(Step check) throws Exception {
    Query<QueuePairAddress> reset =
        side -> {
          side.queuePair().reset();
          check.run(side);
          return side.queuePair().address();
        };
    QueuePairAddress ofA = a.call(reset);
    QueuePairAddress ofB = b.call(reset);
    a.run(side -> side.queuePair().connect(ofB));
    b.run(side -> side.queuePair().connect(ofA));
    assertCarriesAMessage(a, b, MAIN);
    assertCarriesAMessage(b, a, MAIN);
  }

  /**
   * The peer refuses A's request, and both queue pairs fail. iWARP may have completed a send or
   * write already, and tells no more than that the connection broke.
   */
  final void assertRefused(String name, long id, CompletionStatus... statuses) throws Exception {
    boolean exact = !isIwarp();
    a.run(side -> {
      CompletionQueue sends = side.queuePair(name).sendCompletions();
      Completed done = side.expect(sends, id, exact ? statuses : CompletionStatus.values());
      if (done.status() == SUCCESS) {
        assertThat(done.opcode()).isIn(CompletionOpcode.SEND, CompletionOpcode.RDMA_WRITE);
      }
      awaitError(side, name);
    });
    b.run(side -> awaitError(side, name));
  }

  final void assertAccessRefused(String name, long id) throws Exception {
    assertRefused(name, id, oneOf(b, REMOTE_ACCESS_ERROR, RETRY_EXCEEDED));
  }

  /** The status that software providers give, and from a real device also the others. */
  static CompletionStatus[] oneOf(End judge, CompletionStatus status, CompletionStatus... others) {
    return Stream.concat(Stream.of(status), judge.isSoftware() ? Stream.empty() : Stream.of(others))
        .toArray(CompletionStatus[]::new);
  }

  static void awaitError(Side side, String name) throws Exception {
    QueuePair queuePair = side.queuePair(name);
    // A real device may fail a responder with no event, as rxe does. Only a query then shows it.
    side.until(
        "the error state",
        () ->
            (side.isSoftware() ? queuePair.state() : queuePair.query().get(CURRENT_STATE))
                == ERROR);
    assertThat(side.queuePair(name).failure()).isNotNull();
  }

  static void receive(Side side, long id, long offset, int length) throws RdmaException {
    side.queuePair().postReceive(id, side.region(), offset, length);
  }

  static void send(Side side, long id, long offset, int length) throws RdmaException {
    side.queuePair().postSend(id, side.region(), offset, length);
  }

  static SendBatch batch(Side side) {
    return batch(side, MAIN);
  }

  static SendBatch batch(Side side, String name) {
    return side.queuePair(name).newSendBatch(side.queuePair(name).sendDepth());
  }

  static CompletionQueue sends(Side side) {
    return side.queuePair().sendCompletions();
  }

  static CompletionQueue receives(Side side) {
    return side.queuePair().receiveCompletions();
  }

  /** The next completions have these consecutive ids, and this status. */
  static void expectRun(
      Side side, CompletionQueue queue, long firstId, int count, CompletionStatus status)
      throws InterruptedException {
    for (long id = firstId; id < firstId + count; id++) {
      side.expect(queue, id, status);
    }
  }

  /** A write that has completed at the peer is in the region, or on its way where that is all. */
  static void assertWritten(Side side, MemoryRegion region, long offset, int length, long seed)
      throws Exception {
    if (!side.bothHave(Feature.COMPLETED_MEANS_PLACED)) {
      side.until("the write", () -> Bytes.holds(region, offset, length, seed));
    }
    assertFilled(region, offset, length, seed);
  }

  /** Posts requests that do not start until the step that posts them has ended. */
  static void whileHeld(Side side, Step step) throws Exception {
    side.queuePair().modify(SEND_QUEUE_DRAINED);
    step.run(side);
    side.queuePair().modify(READY_TO_SEND);
  }

  static long limit(Side side, Limit limit) {
    return side.info().limit(limit);
  }

  /** Sleeps for long enough that what must not happen would have. */
  static void linger(Side side) throws InterruptedException {
    Thread.sleep(side.pause());
  }
}
