package io.verbs4j.agent.sockets;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.verbs4j.agent.jdk.Jdk;
import io.verbs4j.linux.Descriptors;
import java.io.FileDescriptor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Puts a few random bytes into a TCP stream at an agreed place, and takes them out at the other
 * end. Between hosts, that is how an agent proves that it holds the socket.
 *
 * <p>The reader names the first bytes, and takes nothing out unless it finds them. While a marker
 * may come, the program's reads never wait in the kernel, where they could run past it.
 */
public final class Markers {
  /** The bytes of a marker. */
  public static final int BYTES = 32;

  /** The longest that a writer may take from naming the place to sending the marker. */
  public static final long SEND_WITHIN_NANOS = 1_000_000_000;

  private static final long ARRIVE_WITHIN_NANOS = 2 * SEND_WITHIN_NANOS;
  private static final long COMPLETE_WITHIN_NANOS = 10_000_000_000L;
  private static final long PAUSE_NANOS = 100_000;
  private static final int WRITABLE_WITHIN_MILLIS = 50;

  /** Held by each write on TCP. It is fair, or a streaming writer would starve the handshake. */
  private final ReentrantLock writing = new ReentrantLock(true);

  private final Connection connection;
  private final ReentrantLock reading = new ReentrantLock();
  private @Nullable Marker expected;
  private boolean refusing;

  /** A marker that is on its way. */
  public static final class Marker {
    private final long offset;
    private final byte[] start;

    private final long since = System.nanoTime();
    private long begun;
    private volatile byte @Nullable [] found;

    private Marker(long offset, byte[] start) {
      this.offset = offset;
      this.start = start;
    }
  }

  Markers(Connection connection) {
    this.connection = connection;
  }

  /**
   * Pauses the program's writes until {@link #release}, at a moment when the socket has room for a
   * marker.
   *
   * @return how many bytes the program has written; -1, with nothing paused, if no such moment
   *     comes soon
   */
  public long hold() throws IOException, InterruptedException {
    if (!writing.tryLock(SEND_WITHIN_NANOS / 4, NANOSECONDS)) {
      return -1;
    }
    boolean fits = false;
    try {
      for (int i = 0; i < WRITABLE_WITHIN_MILLIS && !fits && !connection.hasSentUrgent(); i++) {
        fits = connection.withSocket(socket -> Jdk.poll(socket, Jdk.OUT, 1)) != 0;
      }
      return fits ? connection.tcpBytesSent() : -1;
    } finally {
      if (!fits) {
        writing.unlock();
      }
    }
  }

  /** Sends a marker, between {@link #hold} and {@link #release}. */
  public void send(byte[] marker) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      long address = arena.allocateFrom(JAVA_BYTE, marker).address();
      connection.withSocket(socket -> {
        int sent = Jdk.write(socket, address, BYTES);
        // A partial write of so few bytes, after the socket polled writable, happens only when the
        // kernel is out of memory.
        while (sent > 0 && sent < BYTES) {
          Jdk.poll(socket, Jdk.OUT, WRITABLE_WITHIN_MILLIS);
          sent += Math.max(0, Jdk.write(socket, address + sent, BYTES - sent));
        }

        return sent;
      });
    }
  }

  /** Keeps a marker out of one of the program's writes on TCP, until {@link #release}. */
  void beginWrite() {
    writing.lock();
  }

  /** Ends a {@link #hold} or a {@link #beginWrite}. */
  public void release() {
    writing.unlock();
  }

  /**
   * Starts to look for a marker after {@code offset} of the program's bytes.
   *
   * @param start the marker's first bytes
   * @return null if that is impossible, as while another marker may still come
   */
  public @Nullable Marker expect(long offset, byte[] start) {
    reading.lock();
    try {
      if (refusing || expected != null || offset < connection.tcpBytesReceived()) {
        return null;
      }
      expected = new Marker(offset, start);
      return expected;
    } finally {
      reading.unlock();
    }
  }

  /** Stops looking for a marker, since the writer has said that it did not send it. */
  public void forget(Marker marker) {
    reading.lock();
    try {
      expected = marker.equals(expected) ? null : expected;
    } finally {
      reading.unlock();
    }
  }

  /**
   * Waits for a marker and returns its bytes, whether or not the program is reading; null if it has
   * not come.
   */
  public byte @Nullable [] await(Marker marker, long nanos) throws IOException {
    long deadline = System.nanoTime() + nanos;
    while (!connection.withSocket(_ -> isSettled(marker)) && deadline - System.nanoTime() > 0) {
      LockSupport.parkNanos(PAUSE_NANOS + (System.nanoTime() - marker.since) / 8);
    }
    return marker.found;
  }

  /**
   * Refuses further markers, and waits for one that is next in the stream. If it reached a closed
   * socket, the kernel would reset the connection and drop what the program wrote last.
   */
  void awaitArrival() {
    Marker marker;
    reading.lock();
    try {
      refusing = true;
      marker =
          expected != null && expected.offset == connection.tcpBytesReceived() ? expected : null;
    } finally {
      reading.unlock();
    }
    try {
      if (marker != null) {
        var _ = await(marker, marker.since + ARRIVE_WITHIN_NANOS - System.nanoTime());
      }
    } catch (IOException _) {
      // The connection is broken already.
    }
  }

  /** Refuses further markers, and tells whether none is on its way. */
  boolean retire() {
    reading.lock();
    try {
      refusing = true;
      return expected == null;
    } finally {
      reading.unlock();
    }
  }

  long receive(long at, int size, boolean vector) throws IOException {
    Input input = connection.input;
    reading.lock();
    try {
      settle();
      Marker marker = expected;
      long before = marker == null ? Long.MAX_VALUE : marker.offset - input.tcpBytes;
      if (before == 0 || Jdk.poll(connection.fd, Jdk.IN, 0) == 0) {
        return Jdk.UNAVAILABLE;
      }
      if (before >= (vector ? IoVectors.total(at, size) : size)) {
        return input.receive(at, size, vector);
      }
      long address = vector ? IoVectors.address(at, 0) : at;
      long count =
          input.receive(
              address, (int) Math.min(before, vector ? IoVectors.length(at, 0) : size), false);
      return !vector && count == before
          ? count + receiveMore(at + count, (int) (size - count))
          : count;
    } finally {
      reading.unlock();
    }
  }

  int available() throws IOException {
    reading.lock();
    try {
      int count = Jdk.available(connection.fd);
      Marker marker = expected;
      long before = marker == null ? count : marker.offset - connection.tcpBytesReceived();
      if (marker == null || count <= before) {
        return count;
      }
      byte[] seen = peek((int) before, marker);
      return expected == null ? count : count - seen.length;
    } finally {
      reading.unlock();
    }
  }

  /** Reads on past the marker, so that what {@link #available} has counted comes in one call. */
  private long receiveMore(long at, int size) throws IOException {
    try {
      return available() > 0 ? Math.max(0, receive(at, size, false)) : 0;
    } catch (OutOfMemoryError _) {
      // The bytes before the marker have left the socket, and must reach the program.
      return 0;
    }
  }

  private boolean isSettled(Marker marker) throws IOException {
    reading.lock();
    try {
      settle();
      return !marker.equals(expected);
    } finally {
      reading.unlock();
    }
  }

  /**
   * If the marker is due next in the stream, takes it out, or forgets it if other bytes are there.
   */
  private void settle() throws IOException {
    Marker marker = expected;
    FileDescriptor fd = connection.fd;
    if (marker == null
        || marker.offset != connection.tcpBytesReceived()
        || Jdk.poll(fd, Jdk.IN, 0) == 0) {
      return;
    }
    if (Jdk.available(fd) == 0) {
      // The stream has ended. A peek would clear the socket's error, which the program must get.
      expected = null;
      return;
    }
    byte[] seen = peek(0, marker);
    if (expected == null) {
      return;
    }
    if (seen.length == BYTES) {
      try (Arena arena = Arena.ofConfined()) {
        Jdk.read(fd, arena.allocate(BYTES).address(), BYTES);
      }
      marker.found = seen;
      expected = null;

    } else if (marker.begun == 0) {
      marker.begun = System.nanoTime();
    } else if (System.nanoTime() - marker.begun > COMPLETE_WITHIN_NANOS) {
      // Nothing tells whether these bytes are the program's, and a guess could corrupt its data.
      throw Jdk.connectionReset();
    }
  }

  /**
   * Returns the bytes that have come at the marker's offset, and forgets the marker if they do not
   * match.
   */
  private byte[] peek(int before, Marker marker) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment waiting = arena.allocate((long) before + BYTES);
      int count = Math.max(0, Descriptors.peek(connection.number, waiting) - before);
      byte[] seen = waiting.asSlice(before, count).toArray(JAVA_BYTE);
      int known = Math.min(count, marker.start.length);
      if (!Arrays.equals(seen, 0, known, marker.start, 0, known)) {
        expected = null;
      }
      return seen;
    }
  }
}
