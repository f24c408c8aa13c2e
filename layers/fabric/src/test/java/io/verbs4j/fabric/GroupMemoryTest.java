package io.verbs4j.fabric;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.DeviceOptions;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Buffers that a group has allocated, which its links move with no copy of their own. */
class GroupMemoryTest {
  private static final int COUNT = 50_003;

  @ParameterizedTest
  @CsvSource({"shm, 2", "shm, 3", "iwarp, 3", "roce, 2"})
  void everyCollectiveIsRightInThemAndBetweenThemAndOtherMemory(String provider, int size)
      throws Exception {
    try (Ranks ranks =
        new Ranks(size, Ranks.OPTIONS.withDevices(DeviceOptions.DEFAULT.withProviders(provider)))) {
      ranks.run(group -> {
        MemorySegment memory = group.allocate(2L * size * COUNT * Long.BYTES);
        for (Collective collective : Collective.values()) {
          for (int way = 0; way < 3; way++) {
            Exercise exercise = new Exercise(collective, size, COUNT, 1, way == 1);
            if (way == 2 && group.rank() == 0) {
              exercise.run(group);
            } else {
              exercise.run(group, memory.fill((byte) way));
            }
          }
        }
      });
    }
  }

  @Test
  void theyLastUntilTheyAreFreedOrTheGroupCloses() throws Exception {
    MemorySegment kept;
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS)) {
      Group group = ranks.groups.getFirst();
      kept = group.allocate(64);
      MemorySegment freed = group.allocate(64);
      assertThatIllegalArgumentException().isThrownBy(() -> group.free(freed.asSlice(8)));
      group.free(freed);
      assertThatIllegalStateException().isThrownBy(() -> freed.fill((byte) 1));
      assertThatIllegalArgumentException().isThrownBy(() -> group.free(freed));

      group.postBroadcast(1, kept, DataType.INT8, 1);
      assertThatIllegalStateException().isThrownBy(() -> group.free(kept));
    }
    assertThat(kept.scope().isAlive()).isFalse();
  }
}
