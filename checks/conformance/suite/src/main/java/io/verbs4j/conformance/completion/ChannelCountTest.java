package io.verbs4j.conformance.completion;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.CompletionChannel;
import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.Task;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("OBJ-3")
class ChannelCountTest extends Conformance {
  private static final int ROUNDS = 200;

  @Test
  void onlyCreatesAndClosesThatSucceedAreCounted() throws Exception {
    a.run(side -> {
      CompletionChannel channel = side.device().newCompletionChannel();
      CompletionQueue used = newQueue(channel);
      CompletionQueue unused = newQueue(channel);
      QueuePair user = side.builder().completions(used).build();
      assertThatIllegalArgumentException()
          .isThrownBy(() -> side.device().completionQueue(0).channel(channel).build());
      assertThatIllegalStateException().isThrownBy(used::close);
      assertThat(channel.queueCount()).isEqualTo(2);

      unused.close();
      unused.close();
      assertThat(channel.queueCount()).isOne();
      assertThatIllegalStateException()
          .isThrownBy(channel::close)
          .withMessageEndingWith("used by " + used);

      user.close();
      used.close();
      channel.close();
      assertThatIllegalStateException()
          .isThrownBy(() -> newQueue(channel))
          .withMessageContaining("is closed");
    });
  }

  @Test
  void whenACreateRacesWithClosingTheChannelExactlyOneWins() throws Exception {
    a.run(side -> {
      for (int round = 0; round < ROUNDS; round++) {
        CompletionChannel channel = side.device().newCompletionChannel();
        CyclicBarrier start = new CyclicBarrier(2);
        Task<Boolean> creating =
            Task.start(
                side,
                () -> {
                  start.await();
                  return succeeds(() -> side.put(newQueue(channel)));
                });
        start.await();
        // Without a lag that varies, the thread that reaches the barrier last always wins.
        for (int spin = 0; spin < 20 * round; spin++) {
          Thread.onSpinWait();
        }
        boolean closed = succeeds(channel::close);
        boolean created = creating.get();

        assertThat(created).isNotEqualTo(closed).isEqualTo(channel.isOpen());
        assertThat(channel.queueCount()).isEqualTo(created ? 1 : 0);
        if (created) {
          side.get(CompletionQueue.class).close();
          channel.close();
        }
      }
    });
  }

  @Test
  void theCountSurvivesThreadsThatCreateAndCloseAtOnce() throws Exception {
    a.run(side -> {
      CompletionChannel channel = side.device().newCompletionChannel();
      CompletionQueue lasting = newQueue(channel);
      Queue<CompletionQueue> made = new ConcurrentLinkedQueue<>();
      Callable<Void> churn =
          () -> {
            for (int round = 0; round < ROUNDS / 4; round++) {
              CompletionQueue own = newQueue(channel);
              made.add(own);
              // Another thread's, as often as not, which that thread is closing too.
              made.remove().close();
              own.close();
              assertThat(succeeds(channel::close)).isFalse();
            }
            return null;
          };
      for (Task<Void> task : Stream.generate(() -> Task.start(side, churn)).limit(4).toList()) {
        task.get();
      }

      assertThat(channel.queueCount()).isOne();
      lasting.close();
      assertThat(succeeds(channel::close)).isTrue();
    });
  }

  private interface Attempt {
    void run() throws RdmaException;
  }

  private static boolean succeeds(Attempt attempt) throws RdmaException {
    try {
      attempt.run();
      return true;
    } catch (IllegalStateException refused) {
      return false;
    }
  }

  private static CompletionQueue newQueue(CompletionChannel channel) throws RdmaException {
    return channel.device().completionQueue(4).channel(channel).build();
  }
}
