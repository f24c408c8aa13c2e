package io.verbs4j.conformance.data;

import static io.verbs4j.CompletionStatus.FLUSHED;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.QueuePairType.UNRELIABLE_CONNECTED;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Feature;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.Needs;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CounterTest extends DataPath {
  @Test
  void requestsAndBytesAreCountedAndOutliveTheirQueuePair() throws Exception {
    connect();
    RemoteRegion target = b.call(side -> side.region().remote());
    b.run(side -> {
      receive(side, 1, 0, 100);
      receive(side, 2, 0, 100);
    });
    a.run(side -> {
      side.queuePair().postWrite(1, side.region(), 0, 2000, target, 1000);
      side.queuePair().postRead(2, side.region(), 4000, 300, target, 1000);
      send(side, 3, 0, 40);
      expectRun(side, sends(side), 1, 3, SUCCESS);

      assertThat(side.queuePair().counters())
          .containsEntry("requests_completed", 3L)
          .containsEntry("bytes_sent", 2040L)
          .containsEntry("bytes_read", 300L)
          .containsEntry("requests_failed", 0L);
    });

    b.run(side -> {
      side.received(1);
      side.queuePair().close();
      side.expect(receives(side), 2, FLUSHED);

      Map<String, Long> last = side.queuePair().counters();
      assertThat(last)
          .containsEntry("receives_completed", 1L)
          .containsEntry("bytes_received", 40L)
          .containsEntry("requests_flushed", 1L);
      assertThat(side.device().counters())
          .containsAllEntriesOf(last)
          .containsEntry("connections_established", 1L)
          .containsEntry("open_queue_pairs", 0L);
    });
  }

  @Test
  void aRefusedRequestIsCountedAsFailed() throws Exception {
    connect();
    RemoteRegion target = b.call(side -> side.region().remote());
    a.run(side -> {
      side.queuePair().postRead(1, side.region(), 0, 8, target.address(), ~target.key());
      assertThat(side.next(sends(side)).status()).isNotEqualTo(SUCCESS);

      Map<String, Long> counters = side.queuePair().counters();
      assertThat(counters.get("requests_failed") + counters.get("requests_flushed")).isOne();
      assertThat(counters).containsEntry("bytes_read", 0L);
    });
  }

  @Test
  void aWaitForAReceiveIsCountedAtTheReceiver() throws Exception {
    needsSoftware();
    connect();
    a.run(side -> send(side, 1, 0, 8));

    b.run(side -> {
      side.until("the wait", () -> side.queuePair().counters().get("rnr_waits") > 0);
      receive(side, 1, 0, 8);
      side.received(1);
    });
  }

  @Test
  @Needs({Feature.UNRELIABLE_CONNECTED, Feature.CONNECT_BY_HAND})
  void aDropIsCountedByItsReason() throws Exception {
    needsSoftware();
    connectByHand(MAIN, (side, builder) -> builder.type(UNRELIABLE_CONNECTED));
    a.run(side -> send(side, 1, 0, 8));
    awaitOne("dropped_no_receive");

    RemoteRegion target = b.call(side -> side.region().remote());
    a.run(side ->
        side.queuePair().postWrite(2, side.region(), 0, 8, target.address(), ~target.key()));
    awaitOne("dropped_no_access");

    b.run(side -> receive(side, 1, 0, 4));
    a.run(side -> send(side, 3, 0, 8));
    awaitOne("dropped_too_long");
  }

  private void awaitOne(String counter) throws Exception {
    b.run(side -> side.until(counter, () -> side.queuePair().counters().get(counter) == 1));
  }
}
