package io.verbs4j.iwarp.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Device;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Which streams keep a large buffer between steps. The others all use the same few. */
class ChunkLeaseTest {
  private static final int STREAMS = 30;

  @AutoClose private final Device device = PipedEnd.openDevice();

  ChunkLeaseTest() throws IOException {}

  @Test
  void onlyAFewKeepOneAndOnlyWhileTheyArePolled() throws IOException {
    List<PipedEnd> ends = open();
    assertThat(buffersUsed(ends, true)).isBetween(4, 10);

    buffersUsed(ends, false);

    assertThat(buffersUsed(ends, false)).isLessThanOrEqualTo(2);
  }

  @Test
  void closingLetsAnotherKeepOne() throws IOException {
    List<PipedEnd> ends = open();
    buffersUsed(ends, true);

    ends.forEach(PipedEnd::close);

    assertThat(buffersUsed(open(), true)).isBetween(4, 10);
  }

  private List<PipedEnd> open() throws IOException {
    List<PipedEnd> ends = new ArrayList<>();
    Agreement plain = new Agreement(false, true, false, false, null);
    for (int i = 0; i < STREAMS; i++) {
      ends.add(new PipedEnd(device, plain, 1448, Duration.ZERO));
    }
    return ends;
  }

  private static int buffersUsed(List<PipedEnd> ends, boolean polled) {
    Set<ByteBuffer> buffers = Collections.newSetFromMap(new IdentityHashMap<>());
    ends.forEach(end -> buffers.add(end.readNothing(polled)));
    return buffers.size();
  }
}
