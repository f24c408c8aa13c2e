package io.verbs4j.conformance.completion;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PostFlags;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Task;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CompletionQueueTest extends QueueConformance {
  @Test
  @Tag("CQ-1")
  void aSizeOrVectorOutsideTheDevicesLimitsIsRefused() throws Exception {
    a.run(side -> {
      int most = (int) side.info().limit(Limit.COMPLETION_QUEUE_DEPTH);
      for (int size : new int[] {0, -1, most + 1}) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> side.device().newCompletionQueue(size))
            .withMessageContainingAll("from 1 to " + most, "not " + size);
      }
      for (int vector : new int[] {-1, (int) side.info().limit(Limit.COMPLETION_VECTORS)}) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> side.device().completionQueue(1).vector(vector).build())
            .withMessageContaining("vector");
      }
    });
  }

  @Test
  @Tag("CQ-1")
  void aQueueIsAtLeastAsLargeAsAsked() throws Exception {
    a.run(side -> {
      int lastVector = (int) side.info().limit(Limit.COMPLETION_VECTORS) - 1;
      for (int size :
          new int[] {1, 3, 1000, (int) side.info().limit(Limit.COMPLETION_QUEUE_DEPTH)}) {
        try (CompletionQueue queue =
            side.device().completionQueue(size).vector(lastVector).build()) {
          assertThat(queue.capacity()).isGreaterThanOrEqualTo(size);
        }
      }
    });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag("CQ-2")
  @Tag("CQ-6")
  void pollingTakesTheOldestUpToTheLimitAndNeverBlocks(boolean singleThreaded) throws Exception {
    connectTo(side ->
        singleThreaded
            ? side.device().completionQueue(100).singleThreaded()
            : side.device().completionQueue(100));
    b.run(side -> assertThat(poll(side, 8)).isEmpty());
    for (int round = 0; round < 3; round++) {
      deliver(range(0, 100));
      b.run(side -> {
        assertThat(poll(side, 1)).containsExactly(0L);
        assertThat(poll(side, 70)).isEqualTo(listOf(range(1, 70)));
        assertThat(poll(side, Integer.MAX_VALUE)).isEqualTo(listOf(range(71, 29)));
        assertThat(poll(side, 8)).isEmpty();
        assertThatIllegalArgumentException().isThrownBy(() -> poll(side, 0));
      });
    }
  }

  @Test
  @Tag("CQ-3")
  @Tag(SELFTEST)
  void oneQueueServesManyQueuePairsAndNamesEach() throws Exception {
    b.run(side -> side.put(side.device().newCompletionQueue(64)));
    for (int i = 0; i < 5; i++) {
      String name = "pair " + i;
      connect(
          name,
          Shape.DEFAULT,
          (side, builder) -> builder.completions(queue(side)).attachment(name));
      deliver(name, PostFlags.NONE, i);
    }
    b.run(side -> {
      side.queuePair("pair 2").close();
      // A new queue pair must not inherit the entry of the closed one.
      side.build("newer", ON_THE_QUEUE);
      CompletionHandler check =
          completion -> {
            assertThat(completion.queuePair()).isSameAs(side.queuePair("pair " + completion.id()));
            assertThat(completion.queuePair().attachment()).isEqualTo("pair " + completion.id());
            assertThat(completion.queuePairNumber()).isEqualTo(completion.queuePair().number());
          };
      assertThat(queue(side).poll(check, 64)).isEqualTo(5);
    });
  }

  @Test
  @Tag("CQ-4")
  @Needs(Feature.COMPLETION_QUEUE_RESIZE)
  @Tag(SELFTEST)
  void resizingKeepsTheEntriesAndTheirOrder() throws Exception {
    connectTo(side -> side.device().completionQueue(8));
    deliver(range(0, 6));
    b.run(side -> poll(side, 5));
    deliver(range(6, 6));
    b.run(side -> {
      queue(side).resize(100);
      assertThat(queue(side).capacity()).isGreaterThanOrEqualTo(100);
    });
    deliver(range(12, 80));
    b.run(side -> {
      assertThat(poll(side, 80)).isEqualTo(listOf(range(5, 80)));
      queue(side).resize(7);
      assertThat(queue(side).capacity()).isGreaterThanOrEqualTo(7);
      assertThat(poll(side, 80)).isEqualTo(listOf(range(85, 7)));
    });
  }

  @Test
  @Tag("CQ-4")
  @Needs(Feature.COMPLETION_QUEUE_RESIZE)
  void resizingBelowTheUnpolledCountOrBeyondTheLimitChangesNothing() throws Exception {
    connectTo(side -> side.device().completionQueue(8));
    deliver(range(0, 6));
    b.run(side -> {
      int before = queue(side).capacity();
      for (int size : new int[] {5, 0, (int) side.info().limit(Limit.COMPLETION_QUEUE_DEPTH) + 1}) {
        assertThatIllegalArgumentException().isThrownBy(() -> queue(side).resize(size));
      }
      assertThat(queue(side).capacity()).isEqualTo(before);
      assertThat(poll(side, 8)).isEqualTo(listOf(range(0, 6)));
    });
  }

  @Test
  @Tag("WC-8")
  void afterAHandlerThrowsTheNextPollGoesOnBehindThatEntry() throws Exception {
    connectTo(side -> side.device().completionQueue(16));
    deliver(range(0, 6));
    b.run(side -> {
      CompletionHandler faulty =
          completion -> {
            if (completion.id() == 2) {
              throw new ArithmeticException();
            }
          };
      assertThrows(ArithmeticException.class, () -> queue(side).poll(faulty, 5));

      assertThat(poll(side, 1)).containsExactly(3L);
      assertThat(poll(side, 16)).containsExactly(4L, 5L);
    });
  }

  @Test
  @Tag("WC-8")
  void aHandlerMayPostAndCloseButNotPollItsOwnQueue() throws Exception {
    connectTo(side -> side.device().completionQueue(16));
    deliver(1, 2);
    b.run(side -> {
      MemoryRegion region = side.region();
      List<Long> seen = new ArrayList<>();
      CompletionHandler handler =
          completion -> {
            seen.add(completion.id());
            assertThatIllegalStateException()
                .isThrownBy(() -> poll(side, 1))
                .withMessageContaining("its own queue");
            if (completion.id() == 1) {
              completion.queuePair().postReceive(3, region, 0, 8);
            } else {
              completion.queuePair().close();
            }
          };
      queue(side).poll(handler, 2);
      assertThat(seen).containsExactly(1L, 2L);

      assertThat(queue(side).poll(flushed -> side.device().close(), 16)).isOne();
      assertThat(queue(side).isOpen()).isFalse();
    });
  }

  @Test
  void aSlowHandlerHoldsUpNoOtherPoller() throws Exception {
    connectTo(side -> side.device().completionQueue(16));
    deliver(1, 2);
    b.run(side -> {
      CompletionHandler slow =
          completion -> {
            assertThat(CompletableFuture.supplyAsync(() -> poll(side, 1)).join())
                .containsExactly(2L);
            assertThat(completion.id()).isOne();
          };
      assertThat(queue(side).poll(slow, 1)).isOne();
    });
  }

  @Test
  void aHandlerThatOutlastsAnEarlierPollStillMayNotPoll() throws Exception {
    connectTo(side -> side.device().completionQueue(16));
    deliver(1, 2);
    b.run(side -> {
      CompletableFuture<Void> inFirst = new CompletableFuture<>();
      CompletableFuture<Void> inSecond = new CompletableFuture<>();
      CompletionHandler waiting =
          _ -> {
            inFirst.complete(null);
            inSecond.join();
          };
      CompletableFuture<Integer> earlier =
          CompletableFuture.supplyAsync(() -> queue(side).poll(waiting, 1) + poll(side, 1).size());
      CompletionHandler outlasting =
          _ -> {
            inSecond.complete(null);
            assertThat(earlier.join()).isOne();
            assertThatIllegalStateException()
                .isThrownBy(() -> poll(side, 1))
                .withMessageContaining("its own queue");
          };
      inFirst.join();
      assertThat(queue(side).poll(outlasting, 1)).isOne();
    });
  }

  @Test
  @Tag("CQ-2")
  void threadsThatPollAtOnceGetEachEntryOnce() throws Exception {
    connectTo(side -> side.device().completionQueue(128));
    for (int round = 0; round < 5; round++) {
      deliver(range(0, 120));
      b.run(side -> {
        Queue<Long> seen = new ConcurrentLinkedQueue<>();
        CyclicBarrier start = new CyclicBarrier(3);
        Callable<Void> poller =
            () -> {
              start.await();
              for (List<Long> ids = poll(side, 3); !ids.isEmpty(); ids = poll(side, 3)) {
                seen.addAll(ids);
              }
              return null;
            };
        for (Task<Void> task : Stream.generate(() -> Task.start(side, poller)).limit(3).toList()) {
          task.get();
        }
        assertThat(seen).containsExactlyInAnyOrderElementsOf(listOf(range(0, 120)));
      });
    }
  }
}
