package io.verbs4j.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import org.junit.jupiter.api.Test;

class AccessGateTest {
  @Test
  void aFaultyPeerCanNeitherLowerACountNorClaimTheImpossible() {
    try (Arena arena = Arena.ofConfined()) {
      long side = arena.allocate(Layout.SIDE_BYTES, Long.BYTES).address();
      AccessGate gate = new AccessGate(side, side);
      gate.count(/* read= */ true, 100);
      gate.count(/* read= */ false, 7);
      assertThat(gate.counted(/* read= */ true)).isEqualTo(100);

      for (long claimed : new long[] {99, -1, Long.MAX_VALUE}) {
        Words.setRelease(side + Layout.BYTES_READ, claimed);
        assertThat(gate.counted(/* read= */ true)).isEqualTo(100);
      }
      assertThat(gate.counted(/* read= */ false)).isEqualTo(7);
    }
  }
}
