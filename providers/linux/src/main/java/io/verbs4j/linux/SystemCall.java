package io.verbs4j.linux;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Locale;

/**
 * The system calls that we make, with their numbers on x86-64 and AArch64.
 *
 * <p>All go through libc's {@code syscall}. That makes two downcalls to link at start-up in place
 * of twenty, and works with a libc too old to wrap the newer calls. Structures therefore have the
 * kernel's layout.
 */
enum SystemCall {
  ACCEPT4(288, 242),
  BIND(49, 200),
  CLOSE(3, 57),
  CONNECT(42, 203),
  EPOLL_CREATE1(291, 20),
  EPOLL_CTL(233, 21),
  EPOLL_PWAIT(281, 22),
  EPOLL_PWAIT2(441, 441),
  EVENTFD2(290, 19),
  FCNTL(72, 25),
  FSTATFS(138, 44),
  FTRUNCATE(77, 46),
  GETEUID(107, 175),
  GETSOCKNAME(51, 204),
  GETSOCKOPT(55, 209),
  LISTEN(50, 201),
  LSEEK(8, 62),
  MADVISE(28, 233),
  MEMBARRIER(324, 283),
  MEMFD_CREATE(319, 279),
  MMAP(9, 222),
  MUNMAP(11, 215),
  PPOLL(271, 73),
  READ(0, 63),
  RECVFROM(45, 207),
  RECVMMSG(299, 243),
  RECVMSG(47, 212),
  SENDMMSG(307, 269),
  SENDMSG(46, 211),
  SENDTO(44, 206),
  SETSOCKOPT(54, 208),
  SHUTDOWN(48, 210),
  SOCKET(41, 198),
  SOCKETPAIR(53, 199),
  WRITE(1, 64);

  private static final int MAX_ARGUMENTS = 6;

  private final int number;

  SystemCall(int x86, int aarch64) {
    number = Architecture.current() == Architecture.X86_64 ? x86 : aarch64;
  }

  /** For the control path: retries after a signal, and throws on failure. */
  long call(long... arguments) throws ErrnoException {
    if (this == SOCKET || this == EPOLL_CREATE1 || this == EVENTFD2) {
      Descriptors.takeOne();
    }
    return check(attempt(arguments));
  }

  /** For the control path: retries after a signal, and returns minus errno on failure. */
  long attempt(long... arguments) {
    long[] a = Arrays.copyOf(arguments, MAX_ARGUMENTS);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment errno = arena.allocate(Libc.ERRNO_SIZE, Long.BYTES);
      long result;
      do {
        result = Libc.syscall(errno, number, a[0], a[1], a[2], a[3], a[4], a[5]);
      } while (result == -Errno.EINTR);
      return result;
    }
  }

  /**
   * As {@link #attempt}, but success allocates nothing. A call that fails is made again for its
   * errno, which must do no harm.
   */
  long attemptRepeatable(long a, long b, long c, long d, long e, long f) {
    long result = invokeIgnoringErrno(a, b, c, d, e, f);
    return result != -1 ? result : attempt(a, b, c, d, e, f);
  }

  /** Calls once, and returns minus errno on failure. */
  long invoke(MemorySegment errno, long a, long b, long c, long d) {
    return Libc.syscall(errno, number, a, b, c, d, 0, 0);
  }

  /** Calls once without allocating, from any thread, and returns -1 on failure. */
  long invokeIgnoringErrno(long a, long b, long c, long d, long e, long f) {
    return Libc.syscallWithoutErrno(number, a, b, c, d, e, f);
  }

  long invokeIgnoringErrno(long a, long b, long c, long d) {
    return Libc.syscallWithoutErrno(number, a, b, c, d, 0, 0);
  }

  long invokeIgnoringErrno(long a, long b, long c) {
    return Libc.syscallWithoutErrno(number, a, b, c, 0, 0, 0);
  }

  long check(long result) throws ErrnoException {
    if (result < 0) {
      throw new ErrnoException(name().toLowerCase(Locale.ROOT), (int) -result);
    }
    return result;
  }
}
