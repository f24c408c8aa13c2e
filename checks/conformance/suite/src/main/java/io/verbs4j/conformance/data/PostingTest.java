package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static io.verbs4j.conformance.harness.Side.MAIN;
import static io.verbs4j.conformance.harness.Side.REGION_BYTES;
import static io.verbs4j.conformance.harness.Side.allRights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.ReceiveBatch;
import io.verbs4j.SendBatch;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Step;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a post takes, what it refuses, and which requests yield a completion. */
class PostingTest extends DataPath {
  @Test
  @Tag("WR-3")
  @Tag("WR-6")
  void aSendSlotIsFreedOnlyWhenItsCompletionIsPolled() throws Exception {
    connect((side, builder) -> builder.depth(5, 64));
    int depth = a.call(side -> side.queuePair().sendDepth());
    postReceives(depth + 1);
    a.run(side -> {
      for (int id = 0; id < depth; id++) {
        send(side, id, 0, 8);
      }
      assertThat(side.queuePair().drain(side.patience())).isTrue();
      assertThat(side.queuePair().tryPostSend(depth, side.region(), 0, 8)).isFalse();
      assertThat(side.queuePair().tryPostSendInline(depth, new byte[1], 0, 1)).isFalse();
      assertThatIllegalStateException()
          .isThrownBy(() -> send(side, depth, 0, 8))
          .withMessageContaining("full");

      side.sent(0);
      assertThat(side.queuePair().tryPostSend(depth, side.region(), 0, 8)).isTrue();
      expectRun(side, sends(side), 1, depth, SUCCESS);
    });

    assertReceivedExactly(depth + 1);
  }

  @Test
  @Tag("WR-3")
  void aFullReceiveQueueAndASurplusBufferAreRefusedAtOnce() throws Exception {
    connect((side, builder) -> builder.depth(5).gatherEntries(2));
    b.run(side -> {
      QueuePair queuePair = side.queuePair();
      SendBatch sends = batch(side).send(1);
      ReceiveBatch receives = queuePair.newReceiveBatch(1).receive(1);
      for (int i = 0; i < queuePair.gatherEntries(); i++) {
        sends.buffer(side.region(), i, 1);
      }
      for (int i = 0; i < queuePair.scatterEntries(); i++) {
        receives.buffer(side.region(), i, 1);
      }
      assertThatIllegalArgumentException().isThrownBy(() -> sends.buffer(side.region(), 0, 1));
      assertThatIllegalArgumentException().isThrownBy(() -> receives.buffer(side.region(), 0, 1));

      for (int id = 0; id < queuePair.receiveDepth(); id++) {
        receive(side, id, 0, 8);
      }
      assertThat(queuePair.tryPostReceive(9, side.region(), 0, 8)).isFalse();
      assertThat(receives.tryPost()).isFalse();
      assertThatIllegalStateException()
          .isThrownBy(() -> receive(side, 9, 0, 8))
          .withMessageContaining("full");
    });
  }

  @Test
  @Tag("WR-2")
  @Tag("F-17")
  void aBatchThatHalfFitsPostsNothingAndLaterEachRequestOnce() throws Exception {
    connect((side, builder) -> builder.depth(4, 64));
    int depth = a.call(side -> side.queuePair().sendDepth());
    postReceives(2 * depth);
    a.run(side -> {
      send(side, 0, 0, 0);
      send(side, 1, 0, 1);
      SendBatch batch = batch(side);
      for (int id = 2; id < depth + 2; id++) {
        batch.send(id).buffer(side.region(), 0, id);
      }
      assertThat(batch.tryPost()).isFalse();
      assertThatIllegalStateException().isThrownBy(batch::post);
      assertThat(batch.size()).isEqualTo(depth);

      expectRun(side, sends(side), 0, 2, SUCCESS);
      side.expectNothing(sends(side));
      assertThat(batch.tryPost()).isTrue();
      assertThat(batch.size()).isZero();
      batch.post();
      expectRun(side, sends(side), 2, depth, SUCCESS);
    });

    b.run(side -> {
      for (int id = 0; id < depth + 2; id++) {
        assertThat(side.received(id).length()).isEqualTo(id);
      }
      side.expectNothing(receives(side));
    });
  }

  @Test
  @Tag("WR-2")
  @Tag("WR-4")
  @Tag("WR-10")
  void aBatchRunsNothingUntilPostedAndMayBeReusedAtOnce() throws Exception {
    connect();
    postReceives(4);
    a.run(side -> side.put(batch(side)).send(99).buffer(side.region(), 0, 9));
    b.run(side -> side.expectNothing(receives(side)));
    a.run(side -> {
      SendBatch batch = side.get(SendBatch.class);
      batch.clear();
      batch.send(1).buffer(side.region(), 0, 1);
      assertThatIndexOutOfBoundsException()
          .isThrownBy(() -> batch.buffer(side.region(), REGION_BYTES, 1));
      batch.post();
      batch.send(2).buffer(side.region(), 0, 2).post();
      batch.send(98).buffer(side.region(), 0, 8);
      expectRun(side, sends(side), 1, 2, SUCCESS);
    });

    b.run(side -> {
      assertThat(side.take(receives(side), 2)).extracting(Completed::length).containsExactly(1, 2);
      side.expectNothing(receives(side));
    });
  }

  @Test
  @Tag("WR-5")
  @Tag(SELFTEST)
  void onlySignalledSendsCompleteButEveryReceiveDoes() throws Exception {
    connect();
    postReceives(4);
    a.run(side -> {
      side.queuePair().postSend(0, side.region(), 0, 8, PostFlags.UNSIGNALLED);
      side.queuePair().postSendInline(1, new byte[8], 0, 8, PostFlags.UNSIGNALLED);
      batch(side).send(2).send(3).unsignalled().post();
      side.sent(2);
      assertThat(side.queuePair().drain(side.patience())).isTrue();
      side.expectNothing(sends(side));
    });

    assertReceivedExactly(4);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag("WR-6")
  @Tag("F-16")
  @Tag(SELFTEST)
  void aQueueOfUnsignalledSendsKeepsMoving(boolean polling) throws Exception {
    int count = 200;
    connect((side, builder) -> builder.depth(8, count));
    postReceives(count);
    a.run(side -> {
      List<Long> completed = new ArrayList<>();
      for (int i = 0; i < count; i++) {
        long id = i;
        side.until(
            "room in the send queue",
            () -> {
              if (polling) {
                sends(side).poll(view -> completed.add(view.id()), 16);
              }
              return side.queuePair().tryPostSend(id, side.region(), 0, 8, PostFlags.UNSIGNALLED);
            });
      }
      assertThat(completed).isEmpty();
    });

    assertReceivedExactly(count);
    a.run(side -> side.expectNothing(sends(side)));
  }

  @Test
  @Tag("WR-6")
  @Tag("ST-4")
  void unsignalledSendsThatHaveFinishedHoldNoSlotAndAreNotFlushed() throws Exception {
    int depth = 16;
    connect((side, builder) -> builder.depth(depth, depth));
    for (int count : new int[] {3, depth}) {
      postReceives(count);
      a.run(side -> {
        for (int id = 0; id < count; id++) {
          side.queuePair().postSend(id, side.region(), 0, 8, PostFlags.UNSIGNALLED);
        }
      });
      assertReceivedExactly(count);
      a.run(side -> side.expectNothing(sends(side)));
    }

    a.run(side -> {
      side.queuePair().modify(QueuePairState.ERROR);
      side.expectNothing(sends(side));
    });
  }

  @Test
  @Tag("MR-3")
  @Tag("MR-4")
  @Tag("MR-5")
  @Tag("ERR-3")
  @Tag("ERR-4")
  @Tag("ERR-6")
  @Tag("IW-7")
  void aBadLocalBufferIsRefusedAtTheCallAndChangesNothing() throws Exception {
    connect();
    a.run(side -> {
      QueuePair queuePair = side.queuePair();
      MemoryRegion foreign = side.device().newProtectionDomain().allocate(64, allRights());
      MemoryRegion closed = side.domain().allocate(64, allRights());
      closed.close();
      List<Poster> posters =
          List.of(
              (region, offset, length) -> queuePair.postSend(1, region, offset, length),
              (region, offset, length) -> queuePair.postReceive(1, region, offset, length),
              (region, offset, length) -> queuePair.postWrite(1, region, offset, length, 0, 0),
              (region, offset, length) -> queuePair.postRead(1, region, offset, length, 0, 0),
              (region, offset, length) -> batch(side).send(1).buffer(region, offset, length),
              (region, offset, length) ->
                  queuePair.newReceiveBatch(1).receive(1).buffer(region, offset, length));
      for (Poster poster : posters) {
        assertThatIllegalArgumentException().isThrownBy(() -> poster.post(foreign, 0, 8));
        assertThatIllegalStateException().isThrownBy(() -> poster.post(closed, 0, 8));
        for (long offset : new long[] {-1, REGION_BYTES - 7, Long.MAX_VALUE - 3, 1L << 32}) {
          assertThatIndexOutOfBoundsException()
              .isThrownBy(() -> poster.post(side.region(), offset, 8));
        }
        assertThatIndexOutOfBoundsException().isThrownBy(() -> poster.post(side.region(), 8, -1));
      }
      assertThatIllegalArgumentException()
          .isThrownBy(() -> queuePair.postReceive(1, side.domain().allocate(8), 0, 8))
          .withMessageContaining("LOCAL_WRITE");
      assertThatIllegalArgumentException()
          .isThrownBy(
              () -> queuePair.postRead(1, side.domain().allocate(8, LOCAL_WRITE), 0, 8, 0, 0))
          .withMessageContaining("READ_SINK");
    });

    assertCarriesAMessage(a, b, MAIN);
    assertCarriesAMessage(b, a, MAIN);
  }

  private interface Poster {
    void post(MemoryRegion region, long offset, int length) throws Exception;
  }

  @Test
  @Tag("ERR-12")
  void aMessageAboveTheDevicesLimitIsRefusedAtTheCall() throws Exception {
    connect(
        (side, builder) -> builder.depth(1).gatherEntries((int) limit(side, Limit.GATHER_ENTRIES)));
    a.run(side -> {
      int entries = side.queuePair().gatherEntries();
      long longest = Math.min(Integer.MAX_VALUE, limit(side, Limit.MESSAGE_BYTES));
      int part = (int) (longest / entries + 1);
      MemoryRegion region = side.domain().allocate(part);
      SendBatch batch = batch(side).send(1);
      for (int i = 1; i < entries; i++) {
        batch.buffer(region, 0, part);
      }
      assertThatIllegalArgumentException()
          .isThrownBy(() -> batch.buffer(region, 0, part))
          .withMessageContaining("MESSAGE_BYTES");
    });
  }

  @Test
  @Tag("WR-10")
  @Tag("IW-1")
  void aQueuePairGetsOnlyFeaturesThatTheDeviceHasAndUsesOnlyThoseItRequired() throws Exception {
    a.run(side -> {
      for (Feature feature : Feature.values()) {
        QueuePairBuilder builder = side.domain().queuePair().depth(1).require(feature);
        if (side.info().has(feature)) {
          builder.build().close();
        } else {
          assertThatExceptionOfType(RdmaException.class)
              .isThrownBy(builder::build)
              .withMessageContaining(feature.name())
              .matches(e -> e.reason() == RdmaException.Reason.UNSUPPORTED);
        }
      }
      side.put(side.domain().queuePair().build());
      assertNeeds(Feature.SEND_WITH_IMMEDIATE, side, s -> batch(s).send(1).immediate(1));
      assertNeeds(Feature.WRITE_WITH_IMMEDIATE, side, s -> batch(s).write(1, 0, 0).immediate(1));
      assertNeeds(Feature.ATOMICS, side, s -> batch(s).fetchAndAdd(1, 0, 0, 1));
      assertNeeds(Feature.WINDOWS_TYPE_2, side, s -> batch(s).invalidate(1, 0));
    });
  }

  private static void assertNeeds(Feature feature, Side side, Step use) {
    assertThatExceptionOfType(UnsupportedOperationException.class)
        .isThrownBy(() -> use.run(side))
        .withMessageContaining("require(" + feature);
  }

  private void postReceives(int count) throws Exception {
    b.run(side -> {
      for (int id = 0; id < count; id++) {
        receive(side, id, 0, 256);
      }
    });
  }

  private void assertReceivedExactly(int count) throws Exception {
    b.run(side -> {
      expectRun(side, receives(side), 0, count, SUCCESS);
      side.expectNothing(receives(side));
    });
  }
}
