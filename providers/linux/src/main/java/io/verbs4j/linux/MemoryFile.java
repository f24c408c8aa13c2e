package io.verbs4j.linux;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * A memfd that cannot shrink, so that no other holder can make a mapping of it fault. It has no
 * path, and its memory goes with the last descriptor and mapping. Thread-safe.
 */
public final class MemoryFile implements AutoCloseable {
  private static final int MFD_CLOEXEC = 1;
  private static final int MFD_ALLOW_SEALING = 2;
  private static final int MFD_NOEXEC_SEAL = 8;
  private static final int F_SETFD = 2;
  private static final int FD_CLOEXEC = 1;
  private static final int F_ADD_SEALS = 1033;
  private static final int F_GET_SEALS = 1034;
  private static final int F_SEAL_SEAL = 1;
  private static final int F_SEAL_SHRINK = 2;
  private static final int F_SEAL_GROW = 4;
  private static final int SEEK_END = 2;
  private static final int STATFS_BYTES = 120;
  private static final long TMPFS_MAGIC = 0x0102_1994;

  private final long size;
  private int descriptor;

  private MemoryFile(int descriptor, long size) {
    this.descriptor = descriptor;
    this.size = size;
  }

  /** Creates a file of zeros whose size and seals are final. The name shows only in /proc. */
  public static MemoryFile createSealed(String name, long size) throws ErrnoException {
    int fd = create(name);
    try {
      SystemCall.FTRUNCATE.call(fd, size);
      SystemCall.FCNTL.call(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
      return new MemoryFile(fd, size);
    } catch (Throwable e) {
      Descriptors.close(fd);
      throw e;
    }
  }

  /**
   * Takes over a descriptor from a peer, and closes it on failure.
   *
   * @throws ErrnoException unless it is a memfd of ordinary pages, sealed against shrinking
   */
  public static MemoryFile adopt(int fd) throws ErrnoException {
    try {
      long seals = SystemCall.FCNTL.attempt(fd, F_GET_SEALS);
      if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) {
        throw new ErrnoException(
            "adopt a file that is not sealed against shrinking",
            seals < 0 ? (int) -seals : Errno.EPERM);
      }
      // A hole in a file of huge pages faults when there are none left.
      if (fileSystemOf(fd) != TMPFS_MAGIC) {
        throw new ErrnoException("adopt a file of huge pages", Errno.EPERM);
      }
      SystemCall.FCNTL.call(fd, F_SETFD, FD_CLOEXEC);
      // Measured after the seal was seen, so the file is never smaller than this.
      return new MemoryFile(fd, SystemCall.LSEEK.call(fd, 0, SEEK_END));
    } catch (Throwable e) {
      Descriptors.close(fd);
      throw e;
    }
  }

  public long size() {
    return size;
  }

  /** Returns the descriptor, which this object still owns. */
  public synchronized int descriptor() {
    if (descriptor == Descriptors.NONE) {
      throw new IllegalStateException("the memory file is closed");
    }
    return descriptor;
  }

  /** Closes the descriptor. Mappings stay valid. */
  @Override
  public synchronized void close() {
    Descriptors.close(descriptor);
    descriptor = Descriptors.NONE;
  }

  private static long fileSystemOf(int fd) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment status = arena.allocate(STATFS_BYTES, Long.BYTES);
      SystemCall.FSTATFS.call(fd, status.address());
      return status.get(ValueLayout.JAVA_LONG, 0);
    }
  }

  private static int create(String name) throws ErrnoException {
    Descriptors.takeOne();
    try (Arena arena = Arena.ofConfined()) {
      long text = arena.allocateFrom(name).address();
      int flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
      // Hardened kernels can insist on this flag, and those before 6.3 reject it.
      long fd = SystemCall.MEMFD_CREATE.attempt(text, flags | MFD_NOEXEC_SEAL);
      if (fd == -Errno.EINVAL) {
        fd = SystemCall.MEMFD_CREATE.attempt(text, flags);
      }
      return (int) SystemCall.MEMFD_CREATE.check(fd);
    }
  }
}
