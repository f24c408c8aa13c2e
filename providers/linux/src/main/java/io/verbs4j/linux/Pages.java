package io.verbs4j.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.verbs4j.support.Headroom;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Memory mappings, by bare address. Sizes are multiples of the page size, and alignments are powers
 * of two. The caller owns each mapping and must keep every thread out of it once it is unmapped.
 */
public final class Pages {
  /**
   * The whole address space, indexed by address. Being constant and unbounded it costs no checks,
   * and so gives no protection: use it only on memory that the library owns and guards.
   */
  @SuppressWarnings("restricted")
  public static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  private static final int PROT_NONE = 0;
  private static final int PROT_READ = 1;
  private static final int PROT_READ_WRITE = 3;
  private static final int MAP_SHARED = 1;
  private static final int MAP_PRIVATE = 2;
  private static final int MAP_FIXED = 0x10;
  private static final int MAP_ANONYMOUS = 0x20;
  private static final int MADV_DONTNEED = 4;
  private static final int MADV_REMOVE = 9;
  private static final int MADV_HUGEPAGE = 14;
  private static final int MADV_NOHUGEPAGE = 15;
  private static final int MADV_POPULATE_READ = 22;
  private static final int MADV_POPULATE_WRITE = 23;

  private static final AtomicLong PRIVATE_MAPPINGS = new AtomicLong();

  private Pages() {}

  /** Maps the start of a file, shared with its other mappings, and returns the address. */
  public static long map(MemoryFile file, long size, long alignment, boolean writable)
      throws ErrnoException {
    requireWithin(file, size);
    int protection = writable ? PROT_READ_WRITE : PROT_READ;
    // The file's lock keeps its descriptor from being closed and reused meanwhile.
    synchronized (file) {
      return mapAligned(size, alignment, protection, MAP_SHARED, file.descriptor());
    }
  }

  /** Maps private, writable zeros and returns the address. */
  public static long mapAnonymous(long size, long alignment) throws ErrnoException {
    return mapAligned(
        size, alignment, PROT_READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, Descriptors.NONE);
  }

  /**
   * As {@link #mapAnonymous}, and counts the mapping, for memory of which a program can ask for any
   * number of pieces.
   */
  static long mapCounted(long size, long alignment) throws ErrnoException {
    long address = mapAnonymous(size, alignment);
    PRIVATE_MAPPINGS.incrementAndGet();
    return address;
  }

  static void unmapCounted(long address, long size) {
    unmap(address, size);
    PRIVATE_MAPPINGS.decrementAndGet();
  }

  /** Turns private pages back into zeros that take no memory, without splitting their mapping. */
  static void discard(long address, long size) {
    if (SystemCall.MADVISE.invokeIgnoringErrno(address, size, MADV_DONTNEED) != 0) {
      // The kernel refuses for a process that has locked its memory.
      ALL.asSlice(address, size).fill((byte) 0);
    }
  }

  /**
   * Frees the whole pages within a shared range, if the kernel allows; they read as zeros in every
   * mapping.
   */
  public static void discardShared(long address, long size) {
    long start = roundUp(address);
    long end = (address + size) & -Linux.pageSize();
    SystemCall.MADVISE.invokeIgnoringErrno(start, Math.max(0, end - start), MADV_REMOVE);
  }

  /**
   * Faults in the pages of a range, as pinning them for a NIC would.
   *
   * @return false if some are not mapped, or not for that use. Linux before 5.14 cannot tell
   */
  public static boolean populate(long address, long size, boolean writable) {
    long start = address & -Linux.pageSize();
    int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    return SystemCall.MADVISE.attempt(start, address - start + size, advice) == 0
        || SystemCall.MADVISE.attempt(start, 0, advice) != 0;
  }

  /** Keeps a sparse range from taking memory in huge pages. */
  public static void refuseHuge(long address, long size) {
    SystemCall.MADVISE.invokeIgnoringErrno(address, size, MADV_NOHUGEPAGE);
  }

  public static void unmap(long address, long size) {
    long result = SystemCall.MUNMAP.attemptRepeatable(address, size, 0, 0, 0, 0);
    // The other failure, ENOMEM, means too many mappings to split one; the pages then stay.
    if (result == -Errno.EINVAL) {
      throw new IllegalArgumentException(
          "not a range of pages: " + size + " bytes at 0x" + Long.toHexString(address));
    }
  }

  /** Asks for transparent huge pages, which the kernel is free to refuse. */
  public static void adviseHuge(long address, long size) {
    SystemCall.MADVISE.invokeIgnoringErrno(address, size, MADV_HUGEPAGE);
  }

  /**
   * Detaches pages that map {@code file} at an offset from every other mapping of it, keeping their
   * address and contents. Threads of this process may keep storing to it meanwhile, and lose
   * nothing.
   */
  public static void makePrivate(long address, long size, MemoryFile file, long offset)
      throws ErrnoException {
    remapCopyOnWrite(address, size, file, offset);
    // A private page goes on showing the file until it is first written.
    long result = SystemCall.MADVISE.attemptRepeatable(address, size, MADV_POPULATE_WRITE, 0, 0, 0);
    if (result == -Errno.EINVAL || result == -Errno.EPERM || result == -Errno.ENOSYS) {
      dirtyEveryPage(address, size); // Before Linux 5.14, or in a sandbox.
    } else {
      SystemCall.MADVISE.check(result);
    }
  }

  /** Returns a checked view that dies with the arena. Closing the arena does not unmap. */
  @SuppressWarnings("restricted")
  public static MemorySegment view(long address, long size, Arena arena) {
    return MemorySegment.ofAddress(address).reinterpret(size, arena, null);
  }

  /** Rounds a size up to whole pages. */
  public static long roundUp(long size) {
    long page = Linux.pageSize();
    if (size < 0 || size > Long.MAX_VALUE - (page - 1)) {
      throw new IllegalArgumentException("cannot round " + size + " bytes up to whole pages");
    }
    return (size + page - 1) & -page;
  }

  static void remapCopyOnWrite(long address, long size, MemoryFile file, long offset)
      throws ErrnoException {
    requireWithin(file, offset + size);
    synchronized (file) {
      SystemCall.MMAP.check(
          SystemCall.MMAP.attemptRepeatable(
              address, size, PROT_READ_WRITE, MAP_PRIVATE | MAP_FIXED, file.descriptor(), offset));
    }
  }

  static void dirtyEveryPage(long address, long size) {
    VarHandle word = JAVA_INT.varHandle();
    for (long offset = 0; offset < size; offset += Linux.pageSize()) {
      // Atomic, because a load and a store could undo another thread's store between them.
      var _ = (int) word.getAndAdd(ALL, address + offset, 0);
    }
  }

  // Touching a page past the end raises SIGBUS. The size may be a peer's, hence a checked failure.
  private static void requireWithin(MemoryFile file, long size) throws ErrnoException {
    if (size > file.size()) {
      throw new ErrnoException("mmap " + size + " bytes of a file of " + file.size(), Errno.EINVAL);
    }
  }

  private static long mapAligned(long size, long alignment, int protection, int flags, int fd)
      throws ErrnoException {
    long page = Linux.pageSize();
    if (size <= 0 || size % page != 0) {
      throw new IllegalArgumentException("size is not a positive number of pages: " + size);
    }
    if (alignment <= 0 || Long.bitCount(alignment) != 1) {
      throw new IllegalArgumentException("alignment is not a power of two: " + alignment);
    }
    // The kernel merges adjacent private mappings, but they split when every other one is unmapped,
    // so allow for half of them.
    String shortage = Headroom.MAPPINGS.take(1, PRIVATE_MAPPINGS.get() / 2);
    if (shortage != null) {
      throw new ErrnoException(shortage, Errno.ENOMEM);
    }
    if (alignment <= page) {
      return SystemCall.MMAP.call(0, size, protection, flags, fd, 0);
    }

    // mmap aligns only to a page, so reserve enough to hold an aligned range and trim the rest.
    long span = size + alignment - page;
    long start =
        SystemCall.MMAP.call(0, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, Descriptors.NONE, 0);
    long aligned = (start + alignment - 1) & -alignment;
    try {
      SystemCall.MMAP.call(aligned, size, protection, flags | MAP_FIXED, fd, 0);
    } catch (ErrnoException e) {
      unmap(start, span);
      throw e;
    }
    trim(start, aligned);
    trim(aligned + size, start + span);
    return aligned;
  }

  private static void trim(long start, long end) {
    if (start < end) {
      unmap(start, end - start);
    }
  }
}
