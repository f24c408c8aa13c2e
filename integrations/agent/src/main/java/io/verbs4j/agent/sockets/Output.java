package io.verbs4j.agent.sockets;

import io.verbs4j.agent.jdk.Jdk;
import io.verbs4j.linux.Descriptors;
import java.io.FileDescriptor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The sending direction of a connection. The JDK lets one thread at a time write. */
final class Output {
  private static final int FILE_PIECE_BYTES = 128 << 10;

  private final Connection connection;
  volatile @Nullable Lane lane;
  volatile boolean sentUrgent;
  long tcpBytes;
  long movedBytes;
  boolean hasMoved;

  /** Where the bytes of a write are. */
  enum Source {
    /** A number of bytes at an address. */
    MEMORY,
    /** A number of buffers in an {@code iovec} array. */
    VECTOR,
    /** A number of bytes at a position in a file. */
    FILE
  }

  Output(Connection connection) {
    this.connection = connection;
  }

  /**
   * Writes from an array if this direction has moved, and otherwise returns {@link Jdk#GO_ON}. The
   * JDK calls again for what is left.
   */
  int write(byte[] array, int offset, int length) throws IOException {
    Lane moved = lane;
    int count = moved == null ? Lane.ENDED : moved.transfer(array, offset, length);
    if (moved == null || count == Lane.ENDED) {
      return Jdk.GO_ON;
    }
    if (count == 0) {
      return Jdk.UNAVAILABLE;
    }
    moved.commit();
    movedBytes += count;
    return count;
  }

  /**
   * Writes as the system call would: all of the bytes, if the socket is blocking.
   *
   * @param file the file if that is the source, and else the socket
   */
  long write(Source source, FileDescriptor file, long at, long size) throws IOException {
    Lane moved = lane;
    if (moved != null) {
      long count =
          source == Source.FILE
              ? copyFile(file, at, size)
              : writeMoved(moved, source, at, (int) size);
      if (count != Lane.ENDED) {
        return count;
      }
      if (connection.closing) {
        return Jdk.UNAVAILABLE;
      }
      lane = null;
      connection.updateSelectors();
    }
    connection.beforeTcp();
    Markers markers = connection.markers;
    if (markers == null) {
      return writeTcp(source, file, at, size);
    }
    markers.beginWrite();
    try {
      return writeTcp(source, file, at, size);
    } finally {
      markers.release();
    }
  }

  int sendUrgent(byte data) throws IOException {
    Markers markers = connection.markers;
    if (markers != null) {
      markers.beginWrite();
    }
    try {
      Lane moved = lane;
      if (moved != null && moved.transfer(null, 0, 0) != Lane.ENDED) {
        // Report success: the peer does not take urgent data, or it would not have moved, so its
        // kernel would drop the byte.
        return 1;
      }
      // Never move after this: the two ends may count urgent data differently, and so disagree on
      // where TCP ends.
      sentUrgent = true;
      return Jdk.sendUrgent(connection.fd, data);
    } finally {
      if (markers != null) {
        markers.release();
      }
    }
  }

  /**
   * Writes on TCP. With a carrier, this is announced as the last such write; it wakes the peer,
   * wherever that waits, to find that TCP ends there. If the write is cut short, the peer never
   * gets that far and the next write tries again.
   */
  private long writeTcp(Source source, FileDescriptor file, long at, long size) throws IOException {
    Carrier carrier = hasMoved || sentUrgent ? null : connection.carrier;
    long total =
        carrier != null && source == Source.VECTOR ? IoVectors.total(at, (int) size) : size;
    boolean last = carrier != null && total > 0 && carrier.announce(tcpBytes + total);
    long count = 0;
    try {
      count =
          switch (source) {
            case MEMORY -> Jdk.write(connection.fd, at, (int) size);
            case VECTOR -> Jdk.writeVector(connection.fd, at, (int) size);
            case FILE -> Jdk.transfer(file, at, size, connection.fd, false);
          };
    } finally {
      if (carrier != null && last && count != total) {
        var _ = carrier.announce(Carrier.UNKNOWN);
      }
    }
    if (count > 0) {
      tcpBytes += count;
      connection.afterTcp(count);
    }
    if (carrier != null && last && count == total) {
      hasMoved = true;
      lane = carrier.output();
      connection.updateSelectors();
    }
    return count;
  }

  /** For {@link Source#FILE}, the address is that of a piece which {@link #copyFile} has read. */
  private long writeMoved(Lane moved, Source source, long at, int size) throws IOException {
    long total = source == Source.VECTOR ? IoVectors.total(at, size) : size;
    long done = 0;
    while (true) {
      long count;
      try {
        count =
            source == Source.VECTOR
                ? moved.transferVector(at, size, done)
                : moved.transfer(null, at + done, (int) (size - done));
        if (count > 0) {
          moved.commit();
        }
      } catch (IOException e) {
        if (done == 0) {
          throw e;
        }
        count = Lane.ENDED;
      }
      if (count == Lane.ENDED) {
        return done == 0 ? count : done;
      }
      done += count;
      movedBytes += count;
      if (done == total || !Descriptors.isBlocking(connection.number)) {
        return done == 0 && total > 0 ? Jdk.UNAVAILABLE : done;
      }
      // The JDK signals a transfer whose file is closed, and waits for it to return.
      if (!moved.await(-1, null) && source == Source.FILE) {
        return done == 0 ? Jdk.INTERRUPTED : done;
      }
    }
  }

  private long copyFile(FileDescriptor file, long position, long count) throws IOException {
    Lane moved = Objects.requireNonNull(lane);
    long done = 0;
    try (Arena arena = Arena.ofConfined()) {
      long piece = arena.allocate(Math.min(count, FILE_PIECE_BYTES)).address();
      while (done < count) {
        int wanted = (int) Math.min(count - done, FILE_PIECE_BYTES);
        int read = Jdk.readFile(file, piece, wanted, position + done);
        if (read <= 0) {
          return done;
        }
        long written = writeMoved(moved, Source.FILE, piece, read);
        if (written < read) {
          return done == 0 ? written : done + Math.max(0, written);
        }
        done += written;
      }
    } catch (IOException e) {
      if (done == 0) {
        throw e;
      }
    }
    return done;
  }
}
