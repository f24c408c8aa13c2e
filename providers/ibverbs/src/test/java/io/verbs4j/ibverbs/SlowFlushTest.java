package io.verbs4j.ibverbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A NIC flushes some time after it has failed a queue pair, and nobody who polls waits for it. */
class SlowFlushTest extends MockNic {
  private final long usualFlushNanos = QueuePairStopper.longestFlushNanos;
  private CompletionQueue queue;
  private QueuePair failing;
  private QueuePair healthy;

  @BeforeEach
  void connect() throws Exception {
    queue = nic.newCompletionQueue(64);
    failing = connected(builder().completions(queue));
    healthy = connected(builder().completions(queue));
    failing.postReceive(1, region, 0, 8);
    failing.postReceive(2, region, 0, 8);
    set("slow_flush", 1);
    QueuePairStopper.longestFlushNanos = Duration.ofSeconds(3).toNanos();
  }

  @AfterEach
  void restore() {
    QueuePairStopper.longestFlushNanos = usualFlushNanos;
    set("slow_flush", 0);
  }

  @Test
  void aHaltDuringTheFlushKeepsTheFirstCause() throws Exception {
    set("send_status", CompletionStatus.REMOTE_ACCESS_ERROR.code());
    failing.postSend(3, region, 0, 8);
    assertThat(poll(queue)).isEmpty();
    QueuePairStopper.longestFlushNanos = 0;

    failing.modify(QueuePairState.ERROR);

    assertThat(failing.failure()).hasMessageContaining("REMOTE_ACCESS_ERROR");
  }

  @ParameterizedTest(name = "it flushes in the end: {0}")
  @ValueSource(booleans = {true, false})
  void othersGoOnAndTheFailureShowsOnlyWithTheErrorState(boolean flushes) throws Exception {
    set("send_status", CompletionStatus.REMOTE_ACCESS_ERROR.code());
    failing.postSend(3, region, 0, 8);
    assertThat(poll(queue)).isEmpty();

    failing.postSend(4, region, 0, 8);
    healthy.postSend(5, region, 0, 8);
    assertThat(poll(queue)).containsExactly("SEND 5 SUCCESS");

    set("slow_flush", flushes ? 0 : 1);
    List<String> seen = new ArrayList<>();
    queue.await(each -> seen.add(each.id() + " " + each.status()), 16, Duration.ofSeconds(20));
    assertThat(seen)
        .containsExactlyInAnyOrder("1 FLUSHED", "2 FLUSHED", "3 REMOTE_ACCESS_ERROR", "4 FLUSHED");
    assertThat(failing.state()).isEqualTo(QueuePairState.ERROR);
    assertThat(failing.failure()).hasMessageContaining("REMOTE_ACCESS_ERROR");
  }

  @Test
  void othersGoOnWhileACloseWaitsForTheFlush() throws Exception {
    FutureTask<Void> closing = new FutureTask<>(failing::close, null);
    Thread closer = Thread.ofPlatform().daemon().start(closing);
    while (Stream.of(closer.getStackTrace())
        .noneMatch(frame -> frame.getMethodName().equals("awaitFlush"))) {
      assertThat(closing).as("the close, which must wait").isNotDone();
      Thread.sleep(1);
    }

    healthy.postSend(5, region, 0, 8);
    assertThat(poll(queue)).containsExactly("SEND 5 SUCCESS");

    set("slow_flush", 0);
    closing.get();
    assertThat(poll(queue)).containsExactly("RECEIVE 1 FLUSHED", "RECEIVE 2 FLUSHED");
  }
}
