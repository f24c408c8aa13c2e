package io.verbs4j.conformance.objects;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Task;
import io.verbs4j.conformance.harness.Terms;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Closing under threads that post and poll. On a NIC, a mistake here is a use after free in C. */
class CloseRaceTest extends Conformance {
  private static final int ROUNDS = Integer.getInteger("conformance.rounds", 4);

  enum Closed {
    QUEUES,
    REGION,
    DEVICE
  }

  @ParameterizedTest
  @EnumSource
  @Tag("F-21")
  void threadsThatPostAndPollOnlyEverHearThatItIsClosed(Closed first) throws Exception {
    RemoteRegion target = b.call(side -> side.region().remote());
    for (int round = 0; round < ROUNDS; round++) {
      End closing = ends.beside(a);
      String name = "round " + round;
      closing.run(side -> side.build(name, Shape.DEFAULT));
      b.run(side -> side.build(name, Shape.DEFAULT));
      join(closing, b, name, Terms.DEFAULT, Terms.DEFAULT);
      int completionsBefore = 1 + round * 37 % 200;

      closing.run(side -> race(side, side.queuePair(name), target, first, completionsBefore));

      b.run(side -> side.queuePair(name).close());
    }
  }

  private static void race(
      Side side, QueuePair queuePair, RemoteRegion target, Closed first, int completionsBefore)
      throws Exception {
    MemoryRegion region = side.region();
    CompletionQueue sent = queuePair.sendCompletions();
    AtomicInteger completions = new AtomicInteger();
    CompletionHandler count = completion -> completions.incrementAndGet();
    List<Task<String>> threads =
        List.of(
            untilRefused(side, () -> queuePair.tryPostWrite(1, region, 0, 512, target, 0)),
            untilRefused(side, () -> queuePair.tryPostReceive(2, region, 512, 512)),
            untilRefused(side, () -> sent.poll(count, 16) > 0),
            untilRefused(side, () -> sent.await(count, 16, side.patience()) > 0),
            untilRefused(side, () -> queuePair.receiveCompletions().poll(count, 16) > 0));
    try {
      side.until("traffic", () -> completions.get() >= completionsBefore);
      switch (first) {
        case QUEUES -> {
          queuePair.close();
          sent.close();
        }
        case REGION -> region.close();
        case DEVICE -> {}
      }
    } finally {
      side.device().close();
    }
    for (Task<String> thread : threads) {
      assertThat(thread.get()).contains("closed");
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // five threads spin, perhaps on one core
  private static Task<String> untilRefused(Side side, Callable<Boolean> progress) {
    return Task.start(
        side,
        () -> {
          try {
            while (true) {
              if (!progress.call()) {
                Thread.yield();
              }
            }
          } catch (IllegalStateException refusal) {
            return refusal.getMessage();
          }
        });
  }
}
