package io.verbs4j.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.verbs4j.support.Headroom;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Operations on any file descriptor. */
public final class Descriptors {
  static final int NONE = -1;

  // Sockets, epoll and eventfd take these same values under names of their own.
  static final int O_NONBLOCK = 0x800;
  static final int O_CLOEXEC = 0x80000;

  static final int MSG_DONTWAIT = 0x40;
  static final int MSG_NOSIGNAL = 0x4000;

  private static final int F_GETFL = 3;
  private static final int F_SETFL = 4;
  private static final int MSG_PEEK = 2;

  private Descriptors() {}

  /** Throws if the process is down to its last few descriptors. Call before opening one. */
  public static void takeOne() throws ErrnoException {
    String shortage = Headroom.DESCRIPTORS.take(1);
    if (shortage != null) {
      throw new ErrnoException(shortage, Errno.EMFILE);
    }
  }

  /** Makes reads and writes of a descriptor that a library opened fail where they would wait. */
  public static void setNonBlocking(int fd) throws ErrnoException {
    SystemCall.FCNTL.call(fd, F_SETFL, SystemCall.FCNTL.call(fd, F_GETFL) | O_NONBLOCK);
  }

  /** Whether the descriptor is in blocking mode. Allocates nothing. */
  public static boolean isBlocking(int fd) {
    return (SystemCall.FCNTL.invokeIgnoringErrno(fd, F_GETFL, 0) & O_NONBLOCK) == 0;
  }

  /** Copies the first bytes that wait in a socket, leaving them there, and returns how many. */
  public static int peek(int socket, MemorySegment into) throws ErrnoException {
    return (int)
        SystemCall.RECVFROM.call(socket, into.address(), into.byteSize(), MSG_PEEK | MSG_DONTWAIT);
  }

  /** Reads an option of the level SOL_SOCKET that is an int. */
  static int socketOption(int socket, int option) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment value = arena.allocate(JAVA_INT);
      MemorySegment length = arena.allocateFrom(JAVA_INT, Integer.BYTES);
      SystemCall.GETSOCKOPT.call(
          socket, UnixSocket.SOL_SOCKET, option, value.address(), length.address());
      return value.get(JAVA_INT, 0);
    }
  }

  /** Closes a descriptor that the caller owns. Does nothing for a negative one. */
  public static void close(int fd) {
    if (fd >= 0) {
      // Linux frees the number even when close fails, so a retry could close somebody else's.
      SystemCall.CLOSE.invokeIgnoringErrno(fd, 0, 0);
    }
  }
}
