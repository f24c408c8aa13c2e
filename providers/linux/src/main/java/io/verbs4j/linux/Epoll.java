package io.verbs4j.linux;

import static io.verbs4j.linux.Pages.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A level-triggered epoll instance that reports a token for each readable descriptor. One thread
 * waits while any may add and remove. The owner must ensure that no call overlaps {@link #close}.
 */
final class Epoll {
  private static final Architecture ARCHITECTURE = Architecture.current();
  private static final int EPOLLIN = 1;
  private static final int EPOLL_CTL_ADD = 1;
  private static final int EPOLL_CTL_DEL = 2;
  private static final int MAX_EVENTS = 64;
  private static final int TIMESPEC_SIZE = 16;
  private static final long NANOS_PER_MILLI = 1_000_000;
  private static final long NANOS_PER_SECOND = 1_000_000_000;

  final int descriptor;
  private final CallBuffer buffer;
  private final long timespec;
  private final long change;
  private final long events;
  private boolean preciseTimeouts;

  Epoll(boolean tryPreciseTimeouts) throws ErrnoException {
    preciseTimeouts = tryPreciseTimeouts;
    buffer = new CallBuffer(TIMESPEC_SIZE + (MAX_EVENTS + 1L) * ARCHITECTURE.epollEventSize);
    timespec = buffer.address;
    events = timespec + TIMESPEC_SIZE;
    change = events + (long) MAX_EVENTS * ARCHITECTURE.epollEventSize;
    try {
      descriptor = (int) SystemCall.EPOLL_CREATE1.call(Descriptors.O_CLOEXEC);
    } catch (Throwable e) {
      buffer.free();
      throw e;
    }
  }

  void add(int fd, long token) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment event = arena.allocate(ARCHITECTURE.epollEventSize, Long.BYTES);
      event.set(JAVA_INT, 0, EPOLLIN);
      event.set(JAVA_LONG_UNALIGNED, ARCHITECTURE.epollDataOffset, token);
      SystemCall.EPOLL_CTL.call(descriptor, EPOLL_CTL_ADD, fd, event.address());
    }
  }

  /** Adds without allocating; false if the kernel is out of memory. For one thread at a time. */
  boolean tryAdd(int fd, long token) {
    ALL.set(JAVA_INT, change, EPOLLIN);
    ALL.set(JAVA_LONG_UNALIGNED, change + ARCHITECTURE.epollDataOffset, token);
    return SystemCall.EPOLL_CTL.invokeIgnoringErrno(descriptor, EPOLL_CTL_ADD, fd, change) == 0;
  }

  /** Stops watching a descriptor. Does nothing for one that has been closed, which removed it. */
  void remove(int fd) {
    SystemCall.EPOLL_CTL.invokeIgnoringErrno(descriptor, EPOLL_CTL_DEL, fd);
  }

  /** Waits, and returns how many tokens are ready. A negative timeout waits for ever. */
  int await(long timeoutNanos) throws ErrnoException {
    long start = timeoutNanos > 0 ? System.nanoTime() : 0;
    long remaining = timeoutNanos;
    // Capturing errno can allocate, so it is done only when repeating a wait that failed.
    for (boolean explain = false; ; explain = true) {
      long result =
          preciseTimeouts ? awaitNanos(remaining, explain) : awaitMillis(remaining, explain);
      if (result >= 0) {
        return (int) result;
      }
      if (explain && result != -Errno.EINTR) {
        if (!preciseTimeouts || (result != -Errno.ENOSYS && result != -Errno.EPERM)) {
          throw new ErrnoException("epoll_pwait", (int) -result);
        }
        preciseTimeouts = false; // Before Linux 5.11, or under a seccomp profile as old.
      }
      if (timeoutNanos > 0) {
        remaining = Math.max(0, timeoutNanos - (System.nanoTime() - start));
      }
    }
  }

  long token(int index) {
    long event = events + (long) index * ARCHITECTURE.epollEventSize;
    return ALL.get(JAVA_LONG_UNALIGNED, event + ARCHITECTURE.epollDataOffset);
  }

  void close() {
    Descriptors.close(descriptor);
    buffer.free();
  }

  private long awaitNanos(long nanos, boolean explain) {
    ALL.set(JAVA_LONG, timespec, nanos / NANOS_PER_SECOND);
    ALL.set(JAVA_LONG, timespec + Long.BYTES, nanos % NANOS_PER_SECOND);
    long timeout = nanos < 0 ? 0 : timespec;
    return awaitOnce(SystemCall.EPOLL_PWAIT2, timeout, explain);
  }

  private long awaitMillis(long nanos, boolean explain) {
    long millis =
        nanos < 0 ? -1 : Math.min(Math.ceilDiv(nanos, NANOS_PER_MILLI), Integer.MAX_VALUE);
    return awaitOnce(SystemCall.EPOLL_PWAIT, millis, explain);
  }

  private long awaitOnce(SystemCall call, long timeout, boolean explain) {
    return explain
        ? call.invoke(buffer.errno, descriptor, events, MAX_EVENTS, timeout)
        : call.invokeIgnoringErrno(descriptor, events, MAX_EVENTS, timeout);
  }
}
