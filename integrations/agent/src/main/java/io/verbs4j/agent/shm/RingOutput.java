package io.verbs4j.agent.shm;

import io.verbs4j.agent.sockets.Carrier;
import io.verbs4j.linux.Bell;
import io.verbs4j.linux.BulkCopy;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Writes a {@link Ring}. */
final class RingOutput extends RingLane {
  // As on loopback TCP, a write of up to this much is seen whole or not at all.
  private static final int WHOLE_BYTES = 64 << 10;
  // Scales SO_SNDBUF and SO_RCVBUF to TCP's real capacity: the kernel doubles each option, and
  // counts in larger units still.
  private static final int BYTES_PER_OPTION_BYTE = 4;

  private final ChunkAllocator chunks;
  private final int sendBuffer;
  private final AtomicBoolean resetTaken = new AtomicBoolean();
  private int capacity = WHOLE_BYTES;

  private long read;

  RingOutput(Ring ring, Bell bell, int sendBuffer) {
    super(ring, bell);
    this.sendBuffer = sendBuffer;
    chunks = new ChunkAllocator(ring);
  }

  /** See {@link Carrier#announce}. */
  boolean announce(long tcpBytes) {
    long receiveBuffer = ring.get(Ring.READER);
    if (receiveBuffer <= 0) {
      return false;
    }
    capacity =
        Math.clamp(
            BYTES_PER_OPTION_BYTE * (sendBuffer + receiveBuffer), WHOLE_BYTES, Ring.MOST_BYTES);
    ring.set(Ring.START, tcpBytes + 1);
    return true;
  }

  /** Call before the ring is unmapped. */
  void close() {
    chunks.close();
  }

  /** Once the peer is gone: whether it died with bytes unread, which TCP reports once. */
  boolean takeReset() {
    return diedWithBytesUnread() && !resetTaken.getAndSet(true);
  }

  @Override
  protected int transfer(byte @Nullable [] array, long at, int length) throws IOException {
    if (isStopped() || ring.get(Ring.READER) == Ring.READER_GONE || isPeerGone()) {
      return whenEnded();
    }
    if (room() < length) {
      noteRead();
    }
    int count = Math.min(room(), length);
    for (int done = 0; done < count; ) {
      if (position - published >= WHOLE_BYTES) {
        commit();
      }
      int offset = Ring.offsetInChunk(position);
      if (offset == 0) {
        noteRead();
        chunks.provide(position, read);
      }
      int piece = Math.min(count - done, Ring.CHUNK_BYTES - offset);
      long to = chunks.address(position) + offset;
      if (array == null) {
        copyOrRewind(at + done, to, piece);
      } else {
        BulkCopy.copy(array, (int) at + done, to, piece);
      }
      position += piece;
      done += piece;
    }
    return count;
  }

  @Override
  protected void commit() throws IOException {
    // The swap fails if another thread has shut the output down, after which nothing may arrive.
    if (!ring.replace(Ring.WRITTEN, published, position)) {
      position = published;
      throw new IOException("Broken pipe");
    }
    published = position;
    wakeReader();
  }

  @Override
  protected boolean hasNews() {
    return ring.get(Ring.READ) >= writableFrom() || ring.get(Ring.READER) == Ring.READER_GONE;
  }

  @Override
  protected void askForBell() {
    ring.set(Ring.WRITER_WAITS, Math.max(0, writableFrom()));
  }

  @Override
  protected int available() {
    return 0;
  }

  @Override
  protected void finish() {
    ring.finish();
    wakeReader();
  }

  /**
   * The read position at which the ring counts as writable. As in TCP, a quarter must be free, so
   * that a writer is not woken for each byte.
   */
  private long writableFrom() {
    return position - capacity + capacity / 4;
  }

  private int room() {
    return (int) (capacity - (position - read));
  }

  private void noteRead() throws IOException {
    long now = ring.get(Ring.READ);
    if (now < read || now > published) {
      throw broken();
    }
    read = now;
  }

  private void wakeReader() {
    if (ring.get(Ring.READER_WAITS) != 0) {
      ring.set(Ring.READER_WAITS, 0);
      bell.ring();
    }
  }

  private int whenEnded() throws IOException {
    if (!isStopped() && position == published && diedWithBytesUnread()) {
      throw new IOException(takeReset() ? "Connection reset by peer" : "Broken pipe");
    }
    return ENDED;
  }

  private boolean diedWithBytesUnread() {
    return ring.get(Ring.READER) != Ring.READER_GONE
        && ring.get(Ring.READ) != (ring.get(Ring.WRITTEN) & ~Ring.FINISHED);
  }
}
