package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.CompletionStatus.FLUSHED;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.QueuePairState.RESET;
import static io.verbs4j.QueuePairState.SEND_QUEUE_DRAINED;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.fill;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Side;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Closing a queue pair without losing, or doubling, a request. */
class DrainTest extends DataPath {
  @Test
  @Tag("OBJ-6")
  @Tag("F-11")
  @Tag(SELFTEST)
  void drainingBeforeClosingDeliversEveryUnsignalledSend() throws Exception {
    int count = 64;
    int size = 60_000;
    connect();
    b.run(side -> {
      side.put(side.domain().allocate((long) count * size, LOCAL_WRITE));
      for (int id = 0; id < count; id++) {
        receive(side, id, (long) id * size, size);
      }
    });
    a.run(side -> {
      fill(side.region(), 0, size, 1);
      for (int id = 0; id < count; id++) {
        side.queuePair().postSend(id, side.region(), 0, size, PostFlags.UNSIGNALLED);
      }
      assertThat(side.queuePair().drain(side.patience())).isTrue();
      side.device().close();
    });

    b.run(side -> {
      for (int id = 0; id < count; id++) {
        side.received(id);
        assertFilled(side.region(), (long) id * size, size, 1);
      }
    });
  }

  @Test
  @Needs(Feature.RNR_RETRY)
  @Tag("OBJ-6")
  void drainingEndsAtItsDeadlineOrOnInterruptAndTakesNoCompletion() throws Exception {
    connect();
    a.run(side -> {
      assertThat(side.queuePair().drain(Duration.ZERO)).isTrue();
      send(side, 1, 0, 8);
      assertThat(side.queuePair().drain(side.pause())).isFalse();
      Thread.currentThread().interrupt();
      assertThatExceptionOfType(InterruptedException.class)
          .isThrownBy(() -> side.queuePair().drain(side.patience()));
    });
    b.run(side -> receive(side, 2, 0, 8));

    a.run(side -> {
      assertThat(side.queuePair().drain(side.patience())).isTrue();
      side.sent(1);
    });
  }

  @Test
  @Tag("OBJ-6")
  void unpolledCompletionsOutliveTheirQueuePair() throws Exception {
    connect();
    b.run(side -> receive(side, 1, 0, 8));

    a.run(side -> {
      receive(side, 2, 0, 8);
      send(side, 3, 0, 8);
      assertThat(side.queuePair().drain(side.patience())).isTrue();
      side.queuePair().close();
      assertThat(side.sent(3).queuePair()).isEqualTo(side.queuePair().number());
      side.expect(receives(side), 2, FLUSHED);
    });
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "SEND_QUEUE_ERROR")
  @Needs(Feature.CONNECT_BY_HAND)
  @Tag("OBJ-6")
  void aQueuePairClosesInAnyState(QueuePairState state) throws Exception {
    if (state == SEND_QUEUE_DRAINED) {
      needs(Feature.SEND_QUEUE_DRAIN);
    }
    ByHand.connect(a, ByHand.Tuning.NONE, b, ByHand.Tuning.NONE, state);

    b.run(side -> {
      if (state != RESET) {
        receive(side, 1, 0, 8);
      }
      side.queuePair().close();
      if (state != RESET) {
        side.expect(receives(side), 1, FLUSHED);
      }
      assertThatIllegalStateException()
          .isThrownBy(() -> receive(side, 2, 0, 8))
          .withMessageContaining("closed");
      receives(side).close();
    });
  }

  @ParameterizedTest
  @ValueSource(strings = {"receive", "allocated", "borrowed"})
  @Tag("F-21")
  void eachRequestThatAClosingQueuePairAcceptedCompletesOnce(String kind) throws Exception {
    Exposure memory = kind.equals("borrowed") ? Exposure.BORROWED : Exposure.ALLOCATED;
    for (int round = 0; round < 5; round++) {
      connect((side, builder) -> builder.depth(1000));
      RemoteRegion target = b.call(side -> memory.open(side, 4096));
      a.run(side -> side.put(new AtomicLong()));
      Pending<Long> poster = a.startCall(side -> postUntilClosed(side, kind, target));
      long closeAfter = 1 + 50L * round;
      a.run(side -> {
        AtomicLong accepted = side.get(AtomicLong.class);
        side.until("some posts", () -> accepted.get() >= closeAfter);
        side.queuePair().close();
      });
      long accepted = poster.get();

      a.run(side -> {
        CompletionQueue queue = kind.equals("receive") ? receives(side) : sends(side);
        boolean flushing = false;
        for (long id = 0; id < accepted; id++) {
          flushing =
              side.expect(queue, id, flushing ? FLUSHED : SUCCESS, FLUSHED).status() == FLUSHED;
        }
        assertThat(queue.poll(view -> {}, 1)).isZero();
      });
    }
  }

  /** Paces itself, so that the queue still has room when it is closed. */
  private static long postUntilClosed(Side side, String kind, RemoteRegion target)
      throws RdmaException {
    QueuePair queuePair = side.queuePair();
    MemoryRegion region = side.region();
    AtomicLong accepted = side.get(AtomicLong.class);
    try {
      while (true) {
        long id = accepted.get();
        if (kind.equals("receive")
            ? queuePair.tryPostReceive(id, region, 0, 8)
            : queuePair.tryPostWrite(id, region, 0, 4096, target, 0)) {
          accepted.incrementAndGet();
        }
        for (long until = System.nanoTime() + 5000; until - System.nanoTime() > 0; ) {
          Thread.onSpinWait();
        }
      }
    } catch (IllegalStateException e) {
      assertThat(e).hasMessageContaining("closed");
      return accepted.get();
    }
  }
}
