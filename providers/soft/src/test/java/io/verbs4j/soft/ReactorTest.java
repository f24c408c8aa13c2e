package io.verbs4j.soft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.spi.Selection;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ReactorTest {

  private final Semaphore wakeups = new Semaphore(0);
  private final CountDownLatch waiterClosed = new CountDownLatch(1);
  private final Reactor reactor =
      new Reactor(
          "test",
          new Selection() {
            @Override
            public void await(long timeoutNanos) throws IOException {
              try {
                var _ =
                    wakeups.tryAcquire(
                        timeoutNanos < 0 ? Long.MAX_VALUE : timeoutNanos, TimeUnit.NANOSECONDS);
              } catch (InterruptedException e) {
                throw new IOException(e);
              }
            }

            @Override
            public void wakeup() {
              wakeups.release();
            }

            @Override
            public void close() {
              waiterClosed.countDown();
            }
          });

  @AfterEach
  void close() {
    reactor.close();
    assertThat(waiterClosed.getCount()).isZero();
  }

  @Test
  void theHeapGivesTimersInOrderAfterAnyMovesAndRemovals() {
    Random random = new Random(1);
    TimerHeap heap = new TimerHeap();
    Map<Timer, Long> model = new HashMap<>();
    List<Timer> timers = Stream.generate(() -> new Timer(reactor, () -> {})).limit(50).toList();
    for (int step = 0; step < 20_000; step++) {
      Timer timer = timers.get(random.nextInt(timers.size()));
      if (random.nextBoolean()) {
        long deadline = random.nextInt(1000);
        heap.advance(timer, deadline);
        model.merge(timer, deadline, Math::min);
      } else {
        heap.remove(timer);
        model.remove(timer);
      }
      assertThat(heap.size()).isEqualTo(model.size());
      assertThat(Optional.ofNullable(heap.first()).map(model::get))
          .isEqualTo(model.values().stream().min(Long::compare));
    }
  }

  @Test
  void aTaskOrAHandlerThatFindsTheHeapFullIsRunAgain() throws Exception {
    CountDownLatch runs = new CountDownLatch(3);
    Runnable needy =
        () -> {
          runs.countDown();
          if (runs.getCount() > 0) {
            throw new OutOfMemoryError("on purpose");
          }
        };

    assertThatThrownBy(reactor.persistent(needy)::run).isInstanceOf(OutOfMemoryError.class);

    assertThat(runs.await(30, TimeUnit.SECONDS)).isTrue();
  }

  @Test
  void anEarlierTimerEndsALongWaitAndAFailingOneDoesNotEndTheThread() throws Exception {
    CompletableFuture<Thread> ran = new CompletableFuture<>();
    Timer next = new Timer(reactor, () -> ran.complete(Thread.currentThread()));
    next.restart(Duration.ofHours(1));
    Runnable failing =
        () -> {
          next.restart(Duration.ZERO);
          throw new IllegalStateException("on purpose");
        };

    new Timer(reactor, failing).restart(Duration.ofMillis(20));

    Thread thread = ran.get(30, TimeUnit.SECONDS);
    assertThat(thread.isDaemon()).isTrue();
    reactor.close();
    assertThat(thread.isAlive()).isFalse();
  }
}
