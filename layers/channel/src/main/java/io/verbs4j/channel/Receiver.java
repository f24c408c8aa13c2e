package io.verbs4j.channel;

import static io.verbs4j.link.MessageReader.END;
import static io.verbs4j.link.MessageReader.NOTHING_YET;

import io.verbs4j.Access;
import io.verbs4j.MemoryRegion;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.Frames;
import io.verbs4j.link.MessageReader;
import io.verbs4j.link.work.Permits;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The receiving calls of a channel. An {@code Object memory} is an array, buffer or segment, as a
 * {@link Cursor} takes.
 */
final class Receiver {
  private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;

  private final Driver driver;
  private final MessageReader reader;
  private final Permits turn;
  private final Cursor target = new Cursor();
  private final byte[] one = new byte[1];
  private long deadline;

  Receiver(Driver driver) {
    this.driver = driver;
    reader = driver.reader();
    turn = driver.newTurn(1);
  }

  long nextLength() throws IOException {
    enter();
    try {
      return awaitMessage(Long.MAX_VALUE);
    } finally {
      leave();
    }
  }

  byte @Nullable [] receive() throws IOException {
    enter();
    try {
      long length = awaitMessage(LONGEST_ARRAY);
      if (length == END) {
        return null;
      }
      byte[] message = new byte[(int) length];
      take(message, 0, length);
      return message;
    } finally {
      leave();
    }
  }

  long receive(Object memory, long offset, long capacity) throws IOException {
    enter();
    try {
      while (reader.isWaiting()) {
        deadline = driver.await(deadline);
      }
      long length = reader.tryTakeAtOnce(memory, offset, capacity);
      if (length < 0 && (length = awaitMessage(capacity)) != END) {
        take(memory, offset, length);
      }
      return length;
    } finally {
      leave();
    }
  }

  long receive(MemoryRegion region, long offset, long capacity) throws IOException {
    driver.checkRange(region, offset, capacity);
    enter();
    try {
      long length = awaitMessage(capacity);
      if (reader.isOffered() && region.access().contains(Access.REMOTE_WRITE)) {
        reader.pullTo(region.address() + offset, region.remoteKey());
        take(region.segment(), offset, 0);
      } else if (length != END) {
        take(region.segment(), offset, length);
      }
      return length;
    } finally {
      leave();
    }
  }

  /** Reads at least one byte of a stream, unless the capacity is 0. */
  int read(Object memory, int offset, int capacity) throws IOException {
    enter();
    try {
      return fill(memory, offset, capacity);
    } finally {
      leave();
    }
  }

  int tryReceive(ByteBuffer buffer) throws IOException {
    if (!driver.tryEnter(turn)) {
      return NOTHING_YET;
    }
    try {
      long length = wholeMessage(buffer.remaining());
      if (length == NOTHING_YET && driver.pollForCaller()) {
        length = wholeMessage(buffer.remaining());
      }
      if (length >= 0 && !reader.take(target.over(buffer, buffer.position(), length))) {
        throw driver.abort(Frames.violation("it counted bytes that it has not sent"));
      }
      return (int) length;
    } finally {
      leave();
    }
  }

  int tryRead(ByteBuffer buffer) throws IOException {
    if (!driver.tryEnter(turn)) {
      return 0;
    }
    try {
      int length = reader.read(target.over(buffer, buffer.position(), buffer.remaining()));
      return length == 0 && driver.pollForCaller() ? reader.read(target) : length;
    } finally {
      leave();
    }
  }

  long available() throws IOException {
    if (!driver.tryEnter(turn)) {
      return 0;
    }
    try {
      driver.pollForCaller();
      return reader.available();
    } finally {
      leave();
    }
  }

  int readByte() throws IOException {
    enter();
    try {
      return fill(one, 0, 1) == END ? -1 : one[0] & 0xFF;
    } finally {
      leave();
    }
  }

  private int fill(Object memory, int offset, int capacity) throws IOException {
    target.over(memory, offset, capacity);
    int length;
    while ((length = reader.read(target)) == 0 && capacity > 0) {
      deadline = driver.await(deadline);
    }
    return length;
  }

  private void enter() throws IOException {
    deadline = driver.enter(turn);
  }

  private void leave() {
    target.clear();
    driver.leave(turn);
  }

  private long awaitMessage(long capacity) throws IOException {
    long length;
    while ((length = reader.next()) == NOTHING_YET) {
      deadline = driver.await(deadline);
    }
    return fitting(length, capacity);
  }

  private long wholeMessage(long capacity) throws IOException {
    long length = fitting(reader.next(), capacity);
    return length < 0 || reader.gather() ? length : NOTHING_YET;
  }

  private static long fitting(long length, long capacity) throws IOException {
    if (length > capacity) {
      throw new IOException(
          "the next message has %s bytes, which do not fit in %s; it is still to be received"
              .formatted(length, capacity));
    }
    return length;
  }

  /**
   * Takes the next message, and fails the connection if it gives up half way. A length of 0 may
   * mean that the peer is writing the message straight into a region, which cannot be cancelled
   * either.
   */
  private void take(Object memory, long offset, long length) throws IOException {
    target.over(memory, offset, length);
    boolean whole = false;
    try {
      while (!reader.take(target)) {
        deadline = driver.await(deadline);
      }
      whole = true;
    } finally {
      if (!whole && (target.remaining() < length || length == 0)) {
        driver.abandon();
      }
    }
  }
}
