package io.verbs4j.agent.sockets;

import io.verbs4j.agent.jdk.Jdk;
import java.io.FileDescriptor;
import java.io.IOException;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The receiving direction of a connection. The JDK lets one thread at a time read. */
final class Input {
  private final Connection connection;
  volatile @Nullable Lane lane;
  volatile long tcpBytes;
  long movedBytes;
  volatile boolean hasMoved;
  private volatile boolean inRead;

  Input(Connection connection) {
    this.connection = connection;
  }

  /** Reads into an array if this direction has moved, and otherwise returns {@link Jdk#GO_ON}. */
  int read(byte[] array, int offset, int length) throws IOException {
    Lane moved = lane;
    if (moved == null) {
      return Jdk.GO_ON;
    }
    int count = moved.transfer(array, offset, length);
    return count == Lane.ENDED ? Jdk.GO_ON : (int) taken(moved, count);
  }

  /**
   * Reads into native memory: {@code size} bytes at an address or, with {@code vector}, {@code
   * size} buffers of an {@code iovec} array.
   */
  long read(long at, int size, boolean vector) throws IOException {
    inRead = true;
    try {
      return connection.closing ? Jdk.UNAVAILABLE : readOn(at, size, vector);
    } finally {
      inRead = false;
    }
  }

  /**
   * Waits until no thread is reading; call once the connection is closing. The JDK's {@code
   * transferTo} can close a channel during another thread's non-blocking read.
   */
  void awaitReader() {
    while (inRead) {
      LockSupport.parkNanos(1);
    }
  }

  private long readOn(long at, int size, boolean vector) throws IOException {
    Lane moved = lane;
    if (moved != null) {
      long count = take(moved, at, size, vector, 0);
      if (count != Lane.ENDED) {
        return taken(moved, count);
      }
      if (connection.closing) {
        return Jdk.UNAVAILABLE;
      }
      lane = null;
      connection.updateSelectors();
    }
    return readTcp(at, size, vector);
  }

  int available() throws IOException {
    Lane moved = lane;
    if (moved != null) {
      return moved.available();
    }
    Markers markers = connection.markers;
    int onTcp = markers == null ? Jdk.available(connection.fd) : markers.available();
    Carrier carrier = connection.carrier;
    return carrier != null && !hasMoved && carrier.inputStart() == tcpBytes + onTcp
        ? onTcp + carrier.input().available()
        : onTcp;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // One thread reads at a time.
  long receive(long at, int size, boolean vector) throws IOException {
    FileDescriptor fd = connection.fd;
    long count = vector ? Jdk.readVector(fd, at, size) : Jdk.read(fd, at, size);
    if (count > 0) {
      tcpBytes += count;
    }
    return count;
  }

  private long readTcp(long at, int size, boolean vector) throws IOException {
    connection.beforeTcp();
    Markers markers = connection.markers;
    long count = markers == null ? receive(at, size, vector) : markers.receive(at, size, vector);
    if (count <= 0) {
      return count;
    }
    connection.afterTcp(count);
    // The peer announces where TCP ends before it writes the last bytes, so one check after each
    // read is enough.
    Carrier carrier = connection.carrier;
    if (carrier != null && !hasMoved && carrier.inputStart() == tcpBytes) {
      hasMoved = true;
      lane = carrier.input();
      connection.updateSelectors();
      // Read on from the carrier, so that all that available() has counted comes in one call.
      count += takeMore(carrier.input(), at, size, vector, count);
    }
    return count;
  }

  private long takeMore(Lane moved, long at, int size, boolean vector, long skip)
      throws IOException {
    try {
      return moved.available() > 0
          ? Math.max(0, taken(moved, take(moved, at, size, vector, skip)))
          : 0;
    } catch (OutOfMemoryError _) {
      // The TCP bytes have left the socket already, and must reach the program.
      return 0;
    }
  }

  private static long take(Lane moved, long at, int size, boolean vector, long skip)
      throws IOException {
    return vector
        ? moved.transferVector(at, size, skip)
        : moved.transfer(null, at + skip, (int) (size - skip));
  }

  private long taken(Lane moved, long count) throws IOException {
    if (count <= 0) {
      return Jdk.UNAVAILABLE;
    }
    moved.commit();
    movedBytes += count;
    return count;
  }
}
