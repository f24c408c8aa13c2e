package io.verbs4j.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.verbs4j.support.Threads;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QueueLockTest {
  private static final int ROUNDS = 50_000;
  private static final int ENOUGH_TO_BIAS = 5000;

  private final AtomicInteger fences = new AtomicInteger();
  private boolean ready = true;
  private final Fence fence =
      new Fence() {
        @Override
        public boolean isReady() {
          return ready;
        }

        @Override
        public void run() {
          fences.incrementAndGet();
        }
      };
  private long guarded;

  @Test
  void holdersExcludeEachOtherOnPlatformAndVirtualThreads() throws InterruptedException {
    QueueLock lock = new QueueLock(null, false);
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      Thread.Builder builder = i % 2 == 0 ? Thread.ofPlatform() : Thread.ofVirtual();
      threads.add(builder.start(() -> count(lock, ROUNDS)));
    }
    for (Thread thread : threads) {
      thread.join();
    }

    assertThat(guarded).isEqualTo(4 * ROUNDS);
  }

  @Test
  void waitingBehindAnotherContenderAllocatesNothing() throws InterruptedException {
    ThreadMXBean meter = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
    QueueLock lock = new QueueLock(null, false);
    AtomicLong allocated = new AtomicLong();
    Runnable contender =
        () -> {
          long before = meter.getCurrentThreadAllocatedBytes();
          lock.acquire().release();
          allocated.addAndGet(meter.getCurrentThreadAllocatedBytes() - before);
        };
    // The first round links the calls, which allocates.
    for (int round = 0; round < 2; round++) {
      allocated.set(0);
      HeldLock held = lock.acquire();
      List<Thread> threads = List.of(new Thread(contender), new Thread(contender));
      for (Thread thread : threads) {
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE) {
          Thread.sleep(1);
        }
      }
      held.release();
      for (Thread thread : threads) {
        thread.join();
      }
    }

    assertThat(allocated).hasValue(0);
  }

  @Test
  void mergingUnderTrafficLeavesOneLock() throws Exception {
    QueueLock first = new QueueLock(null, false);
    QueueLock last = first;
    CompletableFuture<?> other = elsewhere(() -> count(first, ROUNDS));
    for (int i = 0; i < 100; i++) {
      QueueLock group = new QueueLock(null, false);
      group.merge(new QueueLock(null, false));
      group.merge(last);
      last = group;
      count(last, ROUNDS / 100);
    }
    other.get();

    assertThat(guarded).isEqualTo(2 * ROUNDS);
  }

  @Test
  void anotherThreadPaysOneFenceAndWaitsForTheBiasedHolder() throws Exception {
    QueueLock lock = new QueueLock(fence, true);
    count(lock, ENOUGH_TO_BIAS);
    assertThat(fences).hasValue(0);

    HeldLock held = lock.acquire();
    CompletableFuture<?> other = elsewhere(() -> count(lock, 10));
    assertThatThrownBy(() -> other.get(100, TimeUnit.MILLISECONDS))
        .isInstanceOf(TimeoutException.class);
    held.release();
    other.get();

    assertThat(fences).hasValue(1);
    assertThat(guarded).isEqualTo(ENOUGH_TO_BIAS + 10);
  }

  @Test
  void aLockThatIsMergedWithOneWithoutAFenceIsNeverBiasedAgain() throws Exception {
    QueueLock lock = new QueueLock(fence, true);
    count(lock, ENOUGH_TO_BIAS);
    lock.merge(new QueueLock(null, false));
    fences.set(0);

    count(lock, ENOUGH_TO_BIAS);
    elsewhere(() -> count(lock, 1)).get();

    assertThat(fences).hasValue(0);
  }

  @Test
  void aMonitorThatReadsCountersNeverCostsALockItsBias() throws Exception {
    QueueLock lock = new QueueLock(fence, false);
    for (int round = 0; round < 6; round++) {
      count(lock, ENOUGH_TO_BIAS);
      elsewhere(() -> lock.acquireToObserve().release()).get();
    }

    assertThat(fences).hasValue(6);
  }

  @Test
  void aLockWaitsForItsFenceToBeReady() throws Exception {
    QueueLock lock = new QueueLock(fence, false);
    for (int expected = 0; expected < 2; expected++) {
      ready = expected == 1;
      count(lock, ENOUGH_TO_BIAS);
      elsewhere(() -> count(lock, 1)).get();

      assertThat(fences).hasValue(expected);
    }
  }

  @ParameterizedTest
  @CsvSource({"false, false, 3", "false, true, 6", "true, false, 6"})
  void onlyALockThatTheProgramsThreadsShareGivesUpItsBias(
      boolean singleThreaded, boolean ownThread, int expected) throws InterruptedException {
    QueueLock lock = new QueueLock(fence, singleThreaded);
    for (int round = 0; round < 6; round++) {
      count(lock, 300_000);
      Runnable visit = () -> count(lock, 1);
      Thread visitor = ownThread ? Threads.daemon("visitor", visit) : new Thread(visit);
      visitor.start();
      visitor.join();
    }

    assertThat(fences).hasValue(expected);
    assertThat(guarded).isEqualTo(6 * 300_001);
  }

  @Test
  void deferredTasksRunOnceAndInOrderAtRelease() {
    QueueLock lock = new QueueLock(null, false);
    QueueLock merged = new QueueLock(null, false);
    lock.merge(merged);
    List<String> ran = new ArrayList<>();

    HeldLock held = lock.acquire();
    merged.defer(() -> lock.defer(() -> ran.add("deferred by a task")));
    lock.defer(() -> ran.add("first"));
    merged.defer(() -> ran.add("second"));
    assertThat(ran).isEmpty();
    held.release();
    lock.acquire().release();

    assertThat(ran).containsExactly("first", "second", "deferred by a task");
  }

  @Test
  void anyNumberOfTasksCanBeDeferred() {
    // An overrun defers two for each queue pair of its completion queue.
    int tasks = 2 << 16;
    QueueLock lock = new QueueLock(null, false);
    HeldLock held = lock.acquire();
    for (int i = 0; i < tasks; i++) {
      lock.defer(() -> guarded++);
    }
    held.release();

    assertThat(guarded).isEqualTo(tasks);
  }

  @Test
  void aDeferredTaskThatThrowsKeepsNeitherTheLockNorTheOthersWaiting() throws Exception {
    QueueLock lock = new QueueLock(null, false);
    HeldLock held = lock.acquire();
    lock.defer(() -> {
      throw new IllegalStateException("broken task");
    });
    lock.defer(() -> guarded++);

    assertThatThrownBy(held::release).hasMessage("broken task");

    assertThat(guarded).isOne();
    elsewhere(() -> count(lock, 1)).get(30, TimeUnit.SECONDS);
  }

  private void count(QueueLock lock, int times) {
    for (int i = 0; i < times; i++) {
      HeldLock held = lock.acquire();
      long seen = guarded;
      Thread.onSpinWait();
      guarded = seen + 1;
      held.release();
    }
  }

  private static CompletableFuture<?> elsewhere(Runnable task) {
    return CompletableFuture.runAsync(task, Thread.ofPlatform().daemon()::start);
  }
}
