package io.verbs4j.agent.shm;

import io.verbs4j.agent.jdk.Jdk;
import io.verbs4j.agent.sockets.Carrier;
import io.verbs4j.linux.Bell;
import io.verbs4j.linux.BulkCopy;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Reads a {@link Ring}. */
final class RingInput extends RingLane {
  private final RingOutput output;

  RingInput(Ring ring, Bell bell, RingOutput output) {
    super(ring, bell);
    this.output = output;
  }

  /**
   * Tells the peer that the ring has a reader, unless the program has shut the socket down already.
   */
  void open(int receiveBuffer) {
    var _ = ring.replace(Ring.READER, 0, Math.max(1, receiveBuffer));
  }

  /** See {@link Carrier#inputStart}. */
  long start() {
    return ring.get(Ring.START) - 1;
  }

  /** Tells the peer that nothing more will be read; false if it has been told already. */
  boolean markGone() {
    if (ring.get(Ring.READER) == Ring.READER_GONE) {
      return false;
    }
    ring.set(Ring.READER, Ring.READER_GONE);
    return true;
  }

  @Override
  protected int transfer(byte @Nullable [] array, long at, int length) throws IOException {
    if (isStopped()) {
      return ENDED;
    }
    long written = ring.get(Ring.WRITTEN);
    long waiting = (written & ~Ring.FINISHED) - position;
    if (waiting == 0) {
      return written < 0 ? ENDED : whenEmpty();
    }
    if (waiting < 0 || waiting > Ring.MOST_BYTES) {
      throw broken();
    }
    int count = (int) Math.min(waiting, length);
    for (int done = 0; done < count; ) {
      int offset = Ring.offsetInChunk(position + done);
      int piece = Math.min(count - done, Ring.CHUNK_BYTES - offset);
      long from = ring.address(ring.chunkAt(Ring.slot(position + done))) + offset;
      if (array == null) {
        copyOrRewind(from, at + done, piece);
      } else {
        BulkCopy.copy(from, array, (int) at + done, piece);
      }
      done += piece;
    }
    position += count;
    return count;
  }

  @Override
  protected void commit() {
    published = position;
    ring.set(Ring.READ, position);
    long wanted = ring.get(Ring.WRITER_WAITS);
    if (wanted != 0 && wanted <= position && ring.replace(Ring.WRITER_WAITS, wanted, 0)) {
      bell.ring();
    }
  }

  @Override
  protected boolean hasNews() {
    return ring.get(Ring.WRITTEN) != position;
  }

  @Override
  protected void askForBell() {
    ring.set(Ring.READER_WAITS, 1);
  }

  @Override
  protected int available() {
    long waiting = (ring.get(Ring.WRITTEN) & ~Ring.FINISHED) - ring.get(Ring.READ);
    return Math.clamp(waiting, 0, Ring.MOST_BYTES);
  }

  private int whenEmpty() throws IOException {
    // Not the end yet if the peer wrote just before it went, or if this vectored read already has
    // bytes to return.
    if (!isPeerGone() || hasNews() || position != published) {
      return 0;
    }
    if (output.takeReset()) {
      throw Jdk.connectionReset();
    }
    return ENDED;
  }
}
