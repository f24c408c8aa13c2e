package io.verbs4j.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class BulkCopyTest {
  private static final int BYTES = 20_000;

  private final Random random = new Random(1);

  @Test
  @Timeout(60)
  void itCopiesRangesThatMayOverlapBeforeAndAfterTheLibraryIsLinked() throws Exception {
    do {
      checkOneCopy();
      Thread.sleep(1);
    } while (!BulkCopy.LINKING.isReady());
    for (int i = 0; i < 500; i++) {
      checkOneCopy();
    }
  }

  private void checkOneCopy() {
    byte[] expected = new byte[BYTES];
    random.nextBytes(expected);
    int length = random.nextInt(1 << random.nextInt(15));
    int from = random.nextInt(BYTES - length);
    int to = random.nextInt(BYTES - length);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment memory = arena.allocateFrom(JAVA_BYTE, expected);
      BulkCopy.copy(memory.address() + from, memory.address() + to, length);
      System.arraycopy(expected, from, expected, to, length);
      assertThat(memory.toArray(JAVA_BYTE)).isEqualTo(expected);
    }
  }
}
