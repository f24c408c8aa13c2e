package io.verbs4j.shm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.CompletionStatus;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** {@link QueuePair#tryCopyTo}, from memory that is not registered. */
class DirectCopyTest {
  @AutoClose private final End near = new End();
  @AutoClose private final End far = new End();

  DirectCopyTest() throws Exception {}

  @BeforeEach
  void connect() throws Exception {
    near.queuePair.connect(far.queuePair.address());
    far.queuePair.connect(near.queuePair.address());
    near.peer = far.region.remote();
    assertThat(copy(MemorySegment.ofArray(new byte[8]), 0, 8)).as("before any request").isFalse();
    long deadline = System.nanoTime() + End.PATIENCE.toNanos();
    while (!copy(MemorySegment.ofArray(new byte[8]), 0, 8)) {
      assertThat(deadline - System.nanoTime()).as("time left for the grant").isPositive();
      assertThat(near.write(8)).isEqualTo(CompletionStatus.SUCCESS);
    }
  }

  @Test
  void exactlyTheRangeArrivesFromTheHeapAndFromOffIt() {
    byte[] data = new byte[3 << 20];
    new Random(1).nextBytes(data);
    try (Arena arena = Arena.ofConfined()) {
      for (MemorySegment source :
          List.of(MemorySegment.ofArray(data), arena.allocateFrom(JAVA_BYTE, data))) {
        for (int length : new int[] {1, 2047, 2048, (2 << 20) + 5}) {
          MemorySegment target = far.region.segment().fill((byte) 0);

          assertThat(copy(source, 3, length)).isTrue();
          assertThat(target.asSlice(0, length).mismatch(source.asSlice(3, length))).isEqualTo(-1);
          assertThat(target.get(JAVA_LONG_UNALIGNED, length)).isZero();
        }
      }
    }
  }

  @Test
  void aFreedSourceThrowsAndAWrongOrRevokedTargetIsDeclined() {
    MemorySegment freed;
    try (Arena arena = Arena.ofShared()) {
      freed = arena.allocate(1 << 20);
    }
    MemorySegment source = MemorySegment.ofArray(new byte[End.BYTES + 1]);

    assertThatIllegalStateException().isThrownBy(() -> copy(freed, 0, 1 << 20));
    assertThatThrownBy(() -> copy(source, End.BYTES, 2))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThat(copy(source, 0, End.BYTES + 1)).isFalse();
    assertThat(near.queuePair.tryCopyTo(source, 0, 8, near.peer.address(), ~near.peer.key()))
        .isFalse();
    assertThat(copy(source, 0, 8)).isTrue();
    far.region.close();
    assertThat(copy(source, 0, 8)).isFalse();
  }

  private boolean copy(MemorySegment source, long offset, int length) {
    return near.queuePair.tryCopyTo(source, offset, length, near.peer.address(), near.peer.key());
  }
}
