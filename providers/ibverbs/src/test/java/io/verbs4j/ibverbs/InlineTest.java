package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_INLINE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePair;
import io.verbs4j.SendBatch;
import java.lang.foreign.Arena;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Short requests go inline by themselves, where no correct program can tell. */
class InlineTest extends MockNic {
  private QueuePair queuePair;
  private SendBatch batch;

  @BeforeEach
  void connect() throws Exception {
    queuePair = connected(builder().inlineBytes(100));
    batch = queuePair.newSendBatch(1);
  }

  @ParameterizedTest(name = "in a batch: {0}")
  @ValueSource(booleans = {false, true})
  void aSendGoesInlineUpToTheQueuePairsLimit(boolean batched) {
    send(batched, region, 0, 100);
    assertThat(wentInline()).isTrue();

    send(batched, region, 0, 101);
    assertThat(wentInline()).isFalse();

    assertThat(poll(queuePair.sendCompletions()))
        .containsExactly("SEND 1 SUCCESS", "SEND 1 SUCCESS");
  }

  @Test
  void aWriteGoesInlineAndAReadDoesNot() throws Exception {
    MemoryRegion sink = nic.defaultDomain().allocate(64, Access.LOCAL_WRITE, Access.READ_SINK);

    queuePair.postWrite(1, sink, 0, 8, 0, 0);
    assertThat(wentInline()).isTrue();
    queuePair.postRead(2, sink, 0, 8, 0, 0);
    assertThat(wentInline()).isFalse();
    batch.write(3, 0, 0).buffer(sink, 0, 8).post();
    assertThat(wentInline()).isTrue();
    batch.read(4, 0, 0).buffer(sink, 0, 8).post();
    assertThat(wentInline()).isFalse();
  }

  @ParameterizedTest(name = "in a batch: {0}")
  @ValueSource(booleans = {false, true})
  void theDriverCopiesFromWhereTheMemoryIsAndTheDeviceReadsByTheRegionsAddress(boolean batched)
      throws Exception {
    MemoryRegion zeroBased = nic.defaultDomain().allocate(4096, Access.ZERO_BASED);

    send(batched, zeroBased, 24, 8);
    assertThat(get("last_address")).isEqualTo((int) zeroBased.segment().address() + 24);

    send(batched, zeroBased, 24, 200);
    assertThat(get("last_address")).isEqualTo(24);
  }

  @Test
  void aFencedSendIsNotCopiedBeforeAReadCanFillIt() {
    queuePair.postSend(1, region, 0, 8, PostFlags.FENCE);
    assertThat(wentInline()).isFalse();

    assertThat(poll(queuePair.sendCompletions())).hasSize(1);
    batch.send(2).buffer(region, 0, 8).fence().post();
    assertThat(wentInline()).isFalse();
  }

  @ParameterizedTest(name = "in a batch: {0}")
  @ValueSource(booleans = {false, true})
  void norIsASendThatWaitsBehindAFence(boolean batched) {
    batch.send(2).fence().post();

    send(batched, region, 0, 8);
    assertThat(wentInline()).isFalse();

    assertThat(poll(queuePair.sendCompletions())).hasSize(2);
    send(batched, region, 0, 8);
    assertThat(wentInline()).isTrue();
  }

  @ParameterizedTest(name = "in a batch: {0}")
  @ValueSource(booleans = {false, true})
  void borrowedMemoryIsNotCopied(boolean batched) throws Exception {
    try (Arena arena = Arena.ofShared();
        MemoryRegion borrowed = nic.defaultDomain().registerBorrowed(arena.allocate(64))) {
      send(batched, borrowed, 0, 8);

      assertThat(wentInline()).isFalse();
    }
  }

  @Test
  void aRegionThatClosedAfterItWasStagedIsNotCopied() {
    send(true, region, 0, 8);
    batch.send(2).buffer(region, 0, 8);
    region.close();

    batch.post();

    assertThat(wentInline()).isFalse();
  }

  private void send(boolean batched, MemoryRegion source, long offset, int length) {
    if (batched) {
      batch.send(1).buffer(source, offset, length).post();
    } else {
      queuePair.postSend(1, source, offset, length);
    }
  }

  private static boolean wentInline() {
    return (get("last_flags") & IBV_SEND_INLINE) != 0;
  }
}
