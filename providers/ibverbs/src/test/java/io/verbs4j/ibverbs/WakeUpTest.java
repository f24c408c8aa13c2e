package io.verbs4j.ibverbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionChannel;
import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Which thread takes a completion event. */
class WakeUpTest extends MockNic {
  private static final Duration PATIENCE = Duration.ofSeconds(20);
  private static final int MOST_ROUNDS = 2000;

  /** A thread that sleeps on one queue. */
  private final class EventLoop implements AutoCloseable {
    final QueuePair queuePair;
    private final ExecutorService executor = Executors.newSingleThreadExecutor();
    private final Thread thread;
    private final int kernelId;

    EventLoop(CompletionQueue queue) throws Exception {
      queuePair = connected(builder().completions(queue));
      thread = executor.submit(Thread::currentThread).get();
      Path self = executor.submit(() -> Files.readSymbolicLink(Path.of("/proc/thread-self"))).get();
      kernelId = Integer.parseInt(self.getFileName().toString());
    }

    Future<Integer> sleep() {
      Future<Integer> woken =
          executor.submit(() -> queuePair.sendCompletions().await(_ -> {}, 1, PATIENCE));
      while (Stream.of(thread.getStackTrace())
          .noneMatch(frame -> frame.getClassName().endsWith(".Sleeper"))) {
        assertThat(woken).isNotDone();
      }
      return woken;
    }

    /** Tells whether the sleeper took the event itself. */
    boolean wake(Future<Integer> sleep) throws Exception {
      set("event_thread", 0);
      queuePair.postSend(1, region, 0, 8);
      assertThat(sleep.get()).isOne();
      return get("event_thread") == kernelId;
    }

    void wakeUntilItHasBorrowed() throws Exception {
      for (int round = 0; !wake(sleep()); round++) {
        assertThat(round).isLessThan(MOST_ROUNDS);
      }
    }

    @Override
    public void close() {
      executor.close();
    }
  }

  @Test
  void eachOfTwoSleepersComesToTakeItsOwnEvents() throws Exception {
    try (EventLoop first = new EventLoop(nic.newCompletionQueue(16));
        EventLoop second = new EventLoop(nic.newCompletionQueue(16))) {
      boolean both = false;
      for (int round = 0; round < MOST_ROUNDS && !both; round++) {
        Future<Integer> firstSleep = first.sleep();
        Future<Integer> secondSleep = second.sleep();
        boolean firstTookIt = first.wake(firstSleep);
        both = second.wake(secondSleep) && firstTookIt;
      }

      assertThat(both).isTrue();
    }
  }

  @Test
  void eventsStillComeOnceTheBorrowerHasGoneAway() throws Exception {
    CompletionChannel channel = nic.newCompletionChannel();
    CompletionQueue queue = nic.completionQueue(16).channel(channel).build();
    try (EventLoop loop = new EventLoop(queue)) {
      loop.wakeUntilItHasBorrowed();

      queue.arm();
      loop.queuePair.postSend(2, region, 0, 8);

      assertThat(channel.await(PATIENCE)).isSameAs(queue);
    }
  }

  @Test
  void laterQueuesShareAChannelAndClosingGivesOneBack() throws Exception {
    int before = get("channels");
    List<CompletionQueue> queues = new ArrayList<>();
    for (int i = 0; i < CompletionPump.MOST_OWN_CHANNELS + 2; i++) {
      queues.add(nic.newCompletionQueue(1));
    }
    assertThat(get("channels")).isEqualTo(before + CompletionPump.MOST_OWN_CHANNELS);

    try (EventLoop loop = new EventLoop(nic.newCompletionQueue(16))) {
      loop.wakeUntilItHasBorrowed();
    }

    queues.forEach(CompletionQueue::close);
    assertThat(get("channels")).isEqualTo(before);
    nic.newCompletionQueue(1);
    assertThat(get("channels")).isEqualTo(before + 1);
  }
}
