package io.verbs4j.link.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Allocation;
import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import java.lang.foreign.ValueLayout;
import org.junit.jupiter.api.Test;

@SuppressWarnings("LockOnNonEnclosingClassLiteral") // It keeps the pool from being trimmed.
class RingMemoryPoolTest {
  @Test
  void memoryThatIsReusedShowsNothingOfItsLastUser() throws RdmaException {
    Allocation first = RingMemoryPool.take(12_352, "iwarp", DeviceOptions.DEFAULT);
    first.segment().fill((byte) 7);
    try (first) {
      // The pool's monitor keeps it from trimming in between.
      synchronized (RingMemoryPool.class) {
        RingMemoryPool.give(first, "iwarp");
        assertThat(RingMemoryPool.take(12_352, "iwarp", DeviceOptions.DEFAULT)).isSameAs(first);
      }
      assertThat(first.segment().toArray(ValueLayout.JAVA_BYTE)).containsOnly(0);
    }
  }
}
