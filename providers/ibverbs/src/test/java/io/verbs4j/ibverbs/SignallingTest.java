package io.verbs4j.ibverbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.SendBatch;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Unsignalled requests mostly stay so, and yet free their slots, drain and end once. */
class SignallingTest extends MockNic {
  private static final int DEPTH = 16;
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private CompletionQueue queue;

  @BeforeEach
  void createQueue() throws Exception {
    queue = nic.completionQueue(64).channel(nic.newCompletionChannel()).build();
  }

  @ParameterizedTest(name = "in batches of one: {0}")
  @ValueSource(booleans = {false, true})
  void oneInHalfAQueueIsSignalled(boolean batched) throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    SendBatch batch = queuePair.newSendBatch(1);

    for (int id = 0; id < 1000 * DEPTH; id++) {
      if (batched) {
        batch.send(id).buffer(region, 0, 8).unsignalled().post();
      } else {
        postUnsignalled(queuePair, id, 1);
      }
    }

    assertThat(get("signals")).isEqualTo(2000);
    assertThat(poll(queue)).isEmpty();
    assertThat(queuePair.failure()).isNull();
  }

  @Test
  void theUsersOwnSignalsLeaveNoneToAdd() throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);

    for (int round = 0; round < 100; round++) {
      postUnsignalled(queuePair, 0, DEPTH / 2 - 1);
      queuePair.postSend(7, region, 0, 8);
      assertThat(poll(queue)).containsExactly("SEND 7 SUCCESS");
    }

    assertThat(get("signals")).isEqualTo(100);
  }

  @ParameterizedTest(name = "depth {0}")
  @ValueSource(ints = {1, 2, 3, 4, 5, 16, 66})
  void sendsThatFinishedUnseenLeaveRoomForAWholeQueue(int depth) throws Exception {
    for (int finished = 0; finished <= depth; finished++) {
      try (QueuePair queuePair = writtenTo(depth)) {
        postUnsignalled(queuePair, 0, finished);
        set("stalled", 1);

        postUnsignalled(queuePair, 0, depth);
        assertThat(queuePair.drain(Duration.ZERO)).isFalse();

        set("stalled", 0);
        assertThat(queuePair.drain(PATIENCE)).isTrue();
        assertThat(queuePair.failure()).isNull();
        assertThat(poll(queue)).isEmpty();
      }
    }
  }

  @Test
  void theyLeaveRoomForABatchAsLongAsTheQueueAndForNoMore() throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    postUnsignalled(queuePair, 0, DEPTH / 2 - 1);
    set("stalled", 1);
    SendBatch batch = queuePair.newSendBatch(DEPTH);
    IntStream.range(0, DEPTH).forEach(batch::send);

    batch.post();

    assertThat(queuePair.tryPostSend(99, region, 0, 8)).isFalse();
    set("stalled", 0);
    assertThat(poll(queue)).hasSize(DEPTH);
  }

  @ParameterizedTest(name = "in batches of {0}")
  @ValueSource(ints = {1, 2, DEPTH})
  void sendsThatStillNeedTheirBuffersFillTheQueueAtItsDepth(int size) throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    set("stalled", 1);
    SendBatch batch = queuePair.newSendBatch(size);
    for (int id = 0; id < DEPTH; id++) {
      batch.send(id).buffer(region, 0, id % 2 == 0 ? 1024 : 8).unsignalled();
      if (batch.size() == size) {
        batch.post();
      }
    }

    assertThat(queuePair.tryPostSend(99, region, 0, 8, PostFlags.UNSIGNALLED)).isFalse();

    set("stalled", 0);
    postUnsignalled(queuePair, 0, 1);
  }

  @Test
  void longSendsThatHaveFinishedLeaveRoomForAWholeQueue() throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    SendBatch batch = queuePair.newSendBatch(2);
    batch.send(1).buffer(region, 0, 1024).unsignalled();
    batch.send(2).buffer(region, 0, 8).unsignalled().post();
    set("stalled", 1);

    postUnsignalled(queuePair, 3, DEPTH);

    set("stalled", 0);
    assertThat(queuePair.drain(PATIENCE)).isTrue();
  }

  @Test
  void signalledSendsFillTheQueueAtItsDepth() throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    set("stalled", 1);
    for (int id = 0; id < DEPTH; id++) {
      queuePair.postSend(id, region, 0, 8);
    }

    assertThat(queuePair.tryPostSend(99, region, 0, 8, PostFlags.UNSIGNALLED)).isFalse();
  }

  @Test
  void aDrainAddsOneRequestAtATimeAndCountsNone() throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    set("stalled", 1);
    for (int id = 0; id < 3; id++) {
      postUnsignalled(queuePair, id, 1);
      assertThat(queuePair.drain(Duration.ZERO)).isFalse();
    }
    assertThat(get("requests")).isEqualTo(3 + 1);

    set("stalled", 0);

    assertThat(queuePair.drain(PATIENCE)).isTrue();
    assertThat(get("requests")).isEqualTo(3 + 2);
    assertThat(queuePair.counters()).containsEntry("requests_completed", 1L + 3);
    assertThat(poll(queue)).isEmpty();
  }

  @Test
  void aCloseFlushesOnlyWhatHasNotFinished() throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    postUnsignalled(queuePair, 1, 3);
    set("stalled", 1);
    postUnsignalled(queuePair, 4, 2);

    queuePair.close();

    assertThat(poll(queue)).containsExactly("SEND 4 FLUSHED", "SEND 5 FLUSHED");
  }

  @Test
  void aCloseFlushesNothingIfAllHaveFinishedUnseen() throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    postUnsignalled(queuePair, 1, 3);

    queuePair.close();

    assertThat(poll(queue)).isEmpty();
  }

  @Test
  void aFailureShowsThoughNothingIsSignalled() throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    postUnsignalled(queuePair, 1, 2);
    set("send_status", CompletionStatus.RETRY_EXCEEDED.code());

    postUnsignalled(queuePair, 3, 2);

    List<String> seen = new ArrayList<>();
    queue.await(each -> seen.add(each.id() + " " + each.status()), DEPTH, PATIENCE);
    assertThat(seen).containsExactly("3 RETRY_EXCEEDED", "4 FLUSHED");
  }

  @Test
  void aPeerThatHasGoneFailsTheQueuePairAndNotTheSendsThatItTook() throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    postUnsignalled(queuePair, 1, 2);
    set("send_status", CompletionStatus.RETRY_EXCEEDED.code());

    assertThat(queuePair.drain(PATIENCE)).isTrue();

    assertThat(poll(queue)).isEmpty();
    assertThat(queuePair.state()).isEqualTo(QueuePairState.ERROR);
    assertThat(queuePair.failure().reason()).isEqualTo(RdmaException.Reason.PEER_LOST);
  }

  @Test
  void aPeerThatMayRefuseWritesIsSentNoneEvenAfterAReset() throws Exception {
    QueuePair queuePair = writtenTo(DEPTH);
    postUnsignalled(queuePair, 1, 2);
    queuePair.reset();
    queuePair.connect(queuePair.address());
    set("requests", 0);

    postUnsignalled(queuePair, 3, 3);

    assertThat(queuePair.drain(PATIENCE)).isTrue();
    assertThat(get("requests")).isEqualTo(3);
    assertThat(get("signals")).isEqualTo(3);
  }

  @ParameterizedTest(name = "depth {0}")
  @ValueSource(ints = {DEPTH, 1024})
  void everyPostIsSignalledWhereTheDeviceHasNoDeeperQueue(int depth) throws Exception {
    set("deepest", depth == DEPTH ? DEPTH : 4096);
    QueuePair queuePair = writtenTo(depth);

    postUnsignalled(queuePair, 0, 3 * depth);

    assertThat(get("signals")).isEqualTo(3 * depth);
  }

  /** A queue pair whose peer has taken a write, with the mock's counts at 0. */
  private QueuePair writtenTo(int depth) throws RdmaException {
    QueuePair queuePair = connected(builder().completions(queue).depth(depth, 1));
    queuePair.postWrite(0, region, 0, 8, 0, 0);
    assertThat(poll(queue)).containsExactly("RDMA_WRITE 0 SUCCESS");
    set("requests", 0);
    set("signals", 0);
    return queuePair;
  }

  private void postUnsignalled(QueuePair queuePair, int firstId, int count) {
    for (int id = firstId; id < firstId + count; id++) {
      queuePair.postSend(id, region, 0, 8, PostFlags.UNSIGNALLED);
    }
  }
}
