package io.verbs4j.linux;

import static io.verbs4j.linux.Pages.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.MemorySegment;

/**
 * An array of {@code mmsghdr}, each with one {@code iovec}, an address and room for three control
 * messages, followed by the payloads. The owner must ensure that no use overlaps or follows {@link
 * #free}.
 */
final class MessageVector {
  private static final int HEADER_SIZE = 64;
  private static final int NAME_LENGTH = 8;
  private static final int VECTOR = 16;
  private static final int VECTOR_COUNT = 24;
  private static final int CONTROL = 32;
  private static final int CONTROL_LENGTH = 40;
  private static final int TRANSFERRED = 56;

  // What a header points to.
  private static final int EXTRAS_SIZE = 128;
  private static final int NAME_AT = 16;
  private static final int CONTROL_AT = 48;

  // A cmsghdr, and a value of at most four bytes, padded.
  private static final int OPTION_SIZE = 24;
  private static final int OPTION_VALUE = 16;
  private static final int MAX_OPTIONS = 3;

  final MemorySegment payloads;
  private final MemorySegment errno;
  private final long start;
  private final long size;
  private final long extras;

  /**
   * Maps the memory, whose pages are committed only as they are used. Each message needs {@link
   * #prepare} first.
   */
  MessageVector(int count, long payloadBytes) throws ErrnoException {
    long errnoOffset = (long) count * (HEADER_SIZE + EXTRAS_SIZE);
    long payloadOffset = Pages.roundUp(errnoOffset + Libc.ERRNO_SIZE);
    size = payloadOffset + Pages.roundUp(payloadBytes);
    start = Pages.mapAnonymous(size, Linux.pageSize());
    extras = start + (long) count * HEADER_SIZE;
    errno = ALL.asSlice(start + errnoOffset, Libc.ERRNO_SIZE);
    payloads = ALL.asSlice(start + payloadOffset, size - payloadOffset);
  }

  void prepare(int index) {
    ALL.set(JAVA_LONG, header(index), name(index));
    ALL.set(JAVA_INT, header(index) + NAME_LENGTH, SocketAddresses.SIZE);
    ALL.set(JAVA_LONG, header(index) + VECTOR, extras(index));
    ALL.set(JAVA_LONG, header(index) + VECTOR_COUNT, 1);
    ALL.set(JAVA_LONG, header(index) + CONTROL, extras(index) + CONTROL_AT);
  }

  /** Gives the pages back to the system, which returns the vector to its initial state. */
  void discard() {
    Pages.discard(start, size);
  }

  MemorySegment errno() {
    return errno;
  }

  long header(int index) {
    return start + (long) index * HEADER_SIZE;
  }

  long name(int index) {
    return extras(index) + NAME_AT;
  }

  void setPayload(int index, long offset, int length) {
    ALL.set(JAVA_LONG, extras(index), payloads.address() + offset);
    ALL.set(JAVA_LONG, extras(index) + Long.BYTES, length);
  }

  int transferred(int index) {
    return ALL.get(JAVA_INT, header(index) + TRANSFERRED);
  }

  /** Receives with the plainer call for one message, and tells whether there was one. */
  boolean receiveFirst(int descriptor) {
    long bytes = SystemCall.RECVMSG.invokeIgnoringErrno(descriptor, start, 0);
    if (bytes < 0) {
      return false;
    }
    ALL.set(JAVA_INT, start + TRANSFERRED, (int) bytes);
    return true;
  }

  void clearOptions(int index) {
    ALL.set(JAVA_LONG, header(index) + CONTROL_LENGTH, 0);
  }

  /** Offers the kernel all the room for control messages. */
  void expectOptions(int index) {
    ALL.set(JAVA_LONG, header(index) + CONTROL_LENGTH, MAX_OPTIONS * OPTION_SIZE);
  }

  /** Writes a control message of two or four bytes, and makes it the last. */
  void setOption(int index, int position, int level, int type, int bytes, int value) {
    long at = option(index, position);
    ALL.set(JAVA_LONG, at, OPTION_VALUE + bytes);
    ALL.set(JAVA_INT, at + 8, level);
    ALL.set(JAVA_INT, at + 12, type);
    if (bytes == Short.BYTES) {
      ALL.set(JAVA_SHORT, at + OPTION_VALUE, (short) value);
    } else {
      ALL.set(JAVA_INT, at + OPTION_VALUE, value);
    }
    ALL.set(JAVA_LONG, header(index) + CONTROL_LENGTH, (position + 1L) * OPTION_SIZE);
  }

  /** The value of a received control message of one or four bytes, or 0 if there is none. */
  int optionValue(int index, int level, int type) {
    long length = ALL.get(JAVA_LONG, header(index) + CONTROL_LENGTH);
    for (int position = 0; (long) position * OPTION_SIZE < length; position++) {
      long at = option(index, position);
      if (ALL.get(JAVA_INT, at + 8) == level && ALL.get(JAVA_INT, at + 12) == type) {
        return ALL.get(JAVA_LONG, at) == OPTION_VALUE + 1
            ? Byte.toUnsignedInt(ALL.get(JAVA_BYTE, at + OPTION_VALUE))
            : ALL.get(JAVA_INT, at + OPTION_VALUE);
      }
    }
    return 0;
  }

  void free() {
    Pages.unmap(start, size);
  }

  private long extras(int index) {
    return extras + (long) index * EXTRAS_SIZE;
  }

  private long option(int index, int position) {
    return extras(index) + CONTROL_AT + (long) position * OPTION_SIZE;
  }
}
