package io.verbs4j.conformance.completion;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionChannel;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionQueueBuilder;
import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.WaitSet;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Side;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Messages bounce between two ends that sleep whenever their queue is empty. Few are in flight, so
 * that no later one can make up for a lost wake-up.
 */
@Tag("F-20")
@Tag("ARM-2")
class WakeUpTest extends QueueConformance {
  private static final int QUEUE_PAIRS = 16;
  private static final int MESSAGES = 3000;
  private static final int LONGEST_LAG_NANOS = 60_000;

  /** The ways to sleep until a completion comes. */
  enum Sleep {
    AWAIT,
    CHANNEL,
    SOLICITED_CHANNEL,
    WAIT_SET
  }

  @ParameterizedTest
  @EnumSource
  @Tag("long")
  void noneIsLostAmongSixteenQueuePairsOnOneQueue(Sleep sleep) throws Exception {
    bounce(sleep, false);
  }

  @Test
  @Tag("CQ-6")
  void noneIsLostOnASingleThreadedQueue() throws Exception {
    bounce(Sleep.AWAIT, true);
  }

  private void bounce(Sleep sleep, boolean singleThreaded) throws Exception {
    for (End end : List.of(a, b)) {
      end.run(side -> {
        CompletionQueueBuilder builder =
            side.device()
                .completionQueue(8 * QUEUE_PAIRS)
                .channel(side.put(side.device().newCompletionChannel()));
        side.put((singleThreaded ? builder.singleThreaded() : builder).build());
        side.put(side.own(Rdma.newWaitSet())).add(queue(side));
      });
    }
    for (int i = 0; i < QUEUE_PAIRS; i++) {
      connect("pair " + i, ON_THE_QUEUE);
    }
    for (End end : List.of(a, b)) {
      end.run(side -> {
        for (int i = 0; i < QUEUE_PAIRS; i++) {
          side.queuePair("pair " + i).postReceive(i, side.region(), 0, 8);
        }
      });
    }
    Pending<Void> echoing =
        b.start(side -> {
          SplittableRandom random = new SplittableRandom(1);
          for (int i = 0; i < messages(side); i++) {
            send(side, receive(side, sleep), random);
          }
        });
    a.run(side -> {
      SplittableRandom random = new SplittableRandom(2);
      for (int i = 0; i < messages(side); i++) {
        int chosen = random.nextInt(QUEUE_PAIRS);
        send(side, chosen, random);
        assertThat(receive(side, sleep)).isEqualTo(chosen);
      }
    });
    echoing.get();
  }

  private static long messages(Side side) {
    return MESSAGES / side.scaled(Duration.ofNanos(1)).toNanos();
  }

  /** Sends after a random lag, to arrive at every point of the peer's going to sleep. */
  private static void send(Side side, int pair, SplittableRandom random) throws RdmaException {
    long due = System.nanoTime() + random.nextInt(LONGEST_LAG_NANOS);
    while (System.nanoTime() - due < 0) {
      Thread.onSpinWait();
    }
    side.queuePair("pair " + pair)
        .postSend(pair, side.region(), 8, 8, PostFlags.SOLICITED | PostFlags.UNSIGNALLED);
  }

  private static int receive(Side side, Sleep sleep) throws Exception {
    CompletionQueue queue = queue(side);
    List<Completed> got = new ArrayList<>();
    CompletionHandler handler = completion -> got.add(Completed.of(completion, queue.fields()));
    long start = System.nanoTime();
    while (got.isEmpty()) {
      switch (sleep) {
        case AWAIT -> queue.await(handler, 1, side.patience());
        case WAIT_SET ->
            side.get(WaitSet.class)
                .await((member, attachment) -> queue.poll(handler, 1), side.patience());
        case CHANNEL -> armAndSleep(side, queue::arm, handler);
        case SOLICITED_CHANNEL -> armAndSleep(side, queue::armSolicited, handler);
      }
      // A wait that runs out looks once more, and so finds the entry that failed to wake it.
      assertThat(System.nanoTime() - start)
          .as("nanoseconds asleep")
          .isLessThan(side.patience().toNanos());
    }
    assertThat(got.getFirst().status()).isEqualTo(CompletionStatus.SUCCESS);
    int pair = (int) got.getFirst().id();
    side.queuePair("pair " + pair).postReceive(pair, side.region(), 0, 8);
    return pair;
  }

  private static void armAndSleep(Side side, Runnable arm, CompletionHandler handler)
      throws InterruptedException {
    arm.run();
    if (queue(side).poll(handler, 1) == 0) {
      side.get(CompletionChannel.class).await(side.patience());
    }
  }
}
