package io.verbs4j.fabric.plan;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.spi.Pipe;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * The running sum of the ranks' {@linkplain Counts checksums}. A short slice for the same peer may
 * be piggybacked behind it, since a second message would take as long again.
 */
final class Checksum {
  static final int MOST_PIGGYBACKED = 256;

  final MemorySegment memory = Arena.ofAuto().allocate(Long.BYTES + MOST_PIGGYBACKED, Long.BYTES);

  long sum() {
    return memory.get(JAVA_LONG, 0);
  }

  void set(long sum) {
    memory.set(JAVA_LONG, 0, sum);
  }

  /** Copies a send's piggybacked slice behind the sum. */
  void load(Transfer send, MemorySegment input) {
    MemorySegment.copy(input, send.sourceOffset, memory, Long.BYTES, send.length - Long.BYTES);
  }

  /**
   * Takes a peer's checksum and any piggybacked slice. A slice of the wrong length is dropped: the
   * checksums will show that the ranks disagree.
   */
  void take(Transfer receive, Pipe pipe, MemorySegment output) throws CollectiveException {
    int piggybacked = pipe.length() - Long.BYTES;
    if (piggybacked < 0 || pipe.isPlaced()) {
      throw Runner.broken(pipe, "no checksum");
    }
    long theirs = pipe.memory().get(JAVA_LONG_UNALIGNED, pipe.offset());
    set(receive.source == null ? theirs : sum() + theirs);
    if (piggybacked > 0 && pipe.length() == receive.length) {
      long from = pipe.offset() + Long.BYTES;
      MemorySegment.copy(pipe.memory(), from, output, receive.sourceOffset, piggybacked);
    }
  }
}
