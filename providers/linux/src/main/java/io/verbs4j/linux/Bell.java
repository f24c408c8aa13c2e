package io.verbs4j.linux;

import static io.verbs4j.linux.Pages.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * One end of a pair of Unix sockets that carry only wake-ups. It is readable from the other end's
 * {@link #ring} until {@link #silence}, and for good once that end is closed.
 *
 * <p>Nothing here allocates. One thread at a time may {@link #await}, and the owner must ensure
 * that no call overlaps {@link #close}.
 */
public final class Bell implements AutoCloseable {
  private static final int AF_UNIX = 1;
  private static final int SOCK_STREAM = 1;
  private static final int SO_DOMAIN = 39;
  private static final int SHUT_RD = 0;
  private static final short POLLIN = 1;
  private static final short POLLRDHUP = 0x2000;
  private static final long NANOS_PER_SECOND = 1_000_000_000;

  // Two pollfds, each with its timespec, and then room for the bytes.
  private static final int RUNG = 0;
  private static final int TIMEOUT = 8;
  private static final int HUNG_UP = 24;
  private static final int NO_WAIT = 32;
  private static final int BYTES = 48;
  private static final int MOST_RINGS = 512;

  private final int descriptor;
  private final CallBuffer buffer;
  private final long base;
  private boolean closed;

  private Bell(int descriptor) throws ErrnoException {
    this.descriptor = descriptor;
    buffer = new CallBuffer(BYTES + MOST_RINGS);
    base = buffer.address;
    ALL.set(JAVA_INT, base + RUNG, descriptor);
    ALL.set(JAVA_SHORT, base + RUNG + Integer.BYTES, POLLIN);
    ALL.set(JAVA_INT, base + HUNG_UP, descriptor);
    ALL.set(JAVA_SHORT, base + HUNG_UP + Integer.BYTES, POLLRDHUP);
  }

  /** Returns the two ends of a new pair. */
  public static List<Bell> pair() throws ErrnoException {
    Descriptors.takeOne();
    Descriptors.takeOne();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment ends = arena.allocate(JAVA_INT, 2);
      SystemCall.SOCKETPAIR.call(AF_UNIX, SOCK_STREAM | Descriptors.O_CLOEXEC, 0, ends.address());
      int first = ends.getAtIndex(JAVA_INT, 0);
      int second = ends.getAtIndex(JAVA_INT, 1);
      try {
        return List.of(new Bell(first), new Bell(second));
      } catch (Throwable e) {
        Descriptors.close(first);
        Descriptors.close(second);
        throw e;
      }
    }
  }

  /**
   * Takes over a descriptor from a peer, and closes it on failure.
   *
   * @throws ErrnoException unless it is a Unix socket
   */
  public static Bell adopt(int fd) throws ErrnoException {
    try {
      if (Descriptors.socketOption(fd, SO_DOMAIN) != AF_UNIX) {
        throw new ErrnoException("adopt a bell that is not a Unix socket", Errno.EPERM);
      }
      return new Bell(fd);
    } catch (Throwable e) {
      Descriptors.close(fd);
      throw e;
    }
  }

  /** Returns the descriptor, which this object still owns. */
  public int descriptor() {
    return descriptor;
  }

  /** Makes the other end readable. Does nothing once some hundreds of rings are waiting there. */
  public void ring() {
    SystemCall.SENDTO.invokeIgnoringErrno(
        descriptor, base + NO_WAIT, 1, Descriptors.MSG_DONTWAIT | Descriptors.MSG_NOSIGNAL);
  }

  /**
   * Consumes the rings so far, and returns how many: 0 if this end has hung up, and -1 for none.
   */
  public int silence() {
    return (int)
        SystemCall.RECVFROM.invokeIgnoringErrno(
            descriptor, base + BYTES, MOST_RINGS, Descriptors.MSG_DONTWAIT);
  }

  /** Whether the other end is closed, or this one has been {@linkplain #hangUp hung up}. */
  public boolean isHungUp() {
    return SystemCall.PPOLL.invokeIgnoringErrno(base + HUNG_UP, 1, base + NO_WAIT) > 0;
  }

  /**
   * Waits until this end is readable or the time is up; false if a signal came first. A negative
   * time waits for ever.
   */
  public boolean await(long nanos) {
    ALL.set(JAVA_LONG, base + TIMEOUT, nanos / NANOS_PER_SECOND);
    ALL.set(JAVA_LONG, base + TIMEOUT + Long.BYTES, nanos % NANOS_PER_SECOND);
    return SystemCall.PPOLL.invokeIgnoringErrno(base + RUNG, 1, nanos < 0 ? 0 : base + TIMEOUT)
        >= 0;
  }

  /** Makes this end readable for good. It can still ring the other. */
  public void hangUp() {
    SystemCall.SHUTDOWN.invokeIgnoringErrno(descriptor, SHUT_RD, 0);
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      Descriptors.close(descriptor);
      buffer.free();
    }
  }
}
