package io.verbs4j.shm;

import static io.verbs4j.CompletionStatus.LOCAL_PROTECTION_ERROR;
import static io.verbs4j.CompletionStatus.SUCCESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePairState;
import java.lang.foreign.MemorySegment;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Large sends that the receiver copies from the sender's own buffer. */
class LoanTest {
  /** The ring would take it whole, so if it is still in its buffer later, it was lent. */
  private static final int FITS_THE_RING = 128 << 10;

  @AutoClose private final End sender = new End();
  @AutoClose private final End receiver = new End();

  LoanTest() throws Exception {}

  @BeforeEach
  void connect() throws Exception {
    sender.queuePair.connect(receiver.queuePair.address());
    receiver.queuePair.connect(sender.queuePair.address());
    // Until the two have met, every send is copied late.
    isCopiedLate(sender.region);
    long deadline = System.nanoTime() + End.PATIENCE.toNanos();
    while (!isCopiedLate(sender.region) || End.mappings("verbs4j-region") < 3) {
      assertThat(deadline - System.nanoTime()).as("time left for the grant").isPositive();
    }
  }

  @Test
  void largeAndSmallSendsArriveWholeAndInOrder() throws Exception {
    int[] lengths = {FITS_THE_RING, 8, (1 << 20) + 1, 0, (2 << 20) + FITS_THE_RING, 20_000};
    byte[] data = new byte[End.BYTES];
    new Random(1).nextBytes(data);
    sender.region.segment().copyFrom(MemorySegment.ofArray(data));
    receiver.region.segment().fill((byte) 0);

    int total = 0;
    for (int length : lengths) {
      sender.queuePair.postSend(0, sender.region, total, length);
      receiver.queuePair.postReceive(0, receiver.region, total, length);
      total += length;
    }
    for (int _ : lengths) {
      assertThat(receiver.next()).isEqualTo(SUCCESS);
      assertThat(sender.next()).isEqualTo(SUCCESS);
    }

    assertThat(receiver.region.segment().asSlice(0, total).mismatch(sender.region.segment()))
        .isEqualTo(total);
    assertThat(receiver.region.segment().get(JAVA_BYTE, total)).isZero();
  }

  @Test
  void memoryThatThePeerMayNotReadIsNeverLent() throws Exception {
    MemoryRegion secret =
        sender.device.defaultDomain().allocate(End.BYTES, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
    long mapped = End.mappings("verbs4j-region");

    for (int i = 0; i < 100; i++) {
      assertThat(isCopiedLate(secret)).isFalse();
    }
    assertThat(End.mappings("verbs4j-region")).isEqualTo(mapped);
  }

  @Test
  void aLoanThatIsWithdrawnGoesThroughTheRing() throws Exception {
    sender.region.segment().fill((byte) 7);
    sender.queuePair.postSend(0, sender.region, 0, End.BYTES);
    // Any move withdraws the grants, and a drain still finishes what has begun.
    sender.queuePair.modify(QueuePairState.SEND_QUEUE_DRAINED);
    receiver.queuePair.postReceive(0, receiver.region, 0, End.BYTES);

    assertThat(receiver.next()).isEqualTo(SUCCESS);
    assertThat(sender.next()).isEqualTo(SUCCESS);
    assertThat(receiver.region.segment().mismatch(sender.region.segment())).isEqualTo(-1);
  }

  @Test
  void closingALentRegionFailsTheSendAndDeliversNothing() throws Exception {
    receiver.region.segment().fill((byte) 0);
    sender.region.segment().fill((byte) 7);
    sender.queuePair.postSend(0, sender.region, 0, FITS_THE_RING);
    sender.region.close();
    receiver.queuePair.postReceive(0, receiver.region, 0, FITS_THE_RING);

    assertThat(sender.next()).isEqualTo(LOCAL_PROTECTION_ERROR);
    assertThat(receiver.completions.poll(_ -> {}, 1)).isZero();
    assertThat(receiver.region.segment().get(JAVA_BYTE, 0)).isZero();
  }

  @Test
  void aSendThatWasTakenSucceedsThoughItsQueuePairIsClosedAtOnce() throws Exception {
    receiver.queuePair.postReceive(0, receiver.region, 0, FITS_THE_RING);
    sender.queuePair.postSend(0, sender.region, 0, FITS_THE_RING);
    assertThat(receiver.next()).isEqualTo(SUCCESS);
    sender.queuePair.close();

    assertThat(sender.next()).isEqualTo(SUCCESS);
  }

  private boolean isCopiedLate(MemoryRegion source) throws InterruptedException {
    source.segment().set(JAVA_BYTE, 0, (byte) 1);
    sender.queuePair.postSend(0, source, 0, FITS_THE_RING);
    source.segment().set(JAVA_BYTE, 0, (byte) 2);
    receiver.queuePair.postReceive(0, receiver.region, 0, FITS_THE_RING);
    assertThat(receiver.next()).isEqualTo(SUCCESS);
    assertThat(sender.next()).isEqualTo(SUCCESS);
    return receiver.region.segment().get(JAVA_BYTE, 0) == 2;
  }
}
