package io.verbs4j.shm;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionStatus;
import io.verbs4j.support.ProcessUsage;
import org.junit.jupiter.api.Test;

class IdleRingTest {
  private static final int BYTES = 200 << 10;

  @Test
  void aRingGivesItsPagesBackThoughNobodyEverPolledItsQueuePair() throws Exception {
    try (End end = new End();
        Peer peer = Peer.start("server", 0)) {
      end.region.segment().fill((byte) 1);
      end.connect(Integer.parseInt(peer.line()));
      long idle = ProcessUsage.bytes("RssShmem") + BYTES / 2;

      // The first write to a region goes through the ring.
      end.queuePair.postWrite(0, end.region, 0, BYTES, end.peer, 0);
      assertThat(ProcessUsage.bytes("RssShmem")).isGreaterThan(idle);

      // Sooner than the peer leaves, which would free them too.
      long deadline = System.nanoTime() + End.PATIENCE.toNanos() / 2;
      while (ProcessUsage.bytes("RssShmem") > idle) {
        assertThat(deadline - System.nanoTime()).as("time left to give them back").isPositive();
        Thread.sleep(50);
      }
      assertThat(end.next()).isEqualTo(CompletionStatus.SUCCESS);
    }
  }
}
