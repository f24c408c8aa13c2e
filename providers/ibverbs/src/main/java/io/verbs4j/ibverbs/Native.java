package io.verbs4j.ibverbs;

import static io.verbs4j.linux.Handles.unchecked;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Pages;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * Calls C. Every function here takes integers and pointers only, and x86-64 and AArch64 pass and
 * return those in whole registers, so two downcall shapes serve them all.
 */
@SuppressWarnings("restricted")
final class Native {
  private static final int MAX_ARGUMENTS = 6;
  // A driver may leave EINTR behind on its way to every failure.
  private static final int MOST_TRIES = 1000;
  private static final int DL_INFO_BYTES = 32;
  private static final MethodHandle PLAIN = Linker.nativeLinker().downcallHandle(taking(3));
  private static final MethodHandle WITH_ERRNO =
      Linker.nativeLinker()
          .downcallHandle(taking(MAX_ARGUMENTS), Linker.Option.captureCallState("errno"));
  private static final MemorySegment CALLOC = libc("calloc");
  private static final MemorySegment FREE = libc("free");
  private static final MemorySegment ERRNO_LOCATION = libc("__errno_location");
  private static final long ERRNO_OFFSET =
      Linker.Option.captureStateLayout().byteOffset(MemoryLayout.PathElement.groupElement("errno"));

  private static final class Result {
    long value;
    int errno;
  }

  /** Holds the critical downcall, which is linked only in a process that needs it. */
  private static final class Critical {
    static final MethodHandle HANDLE =
        Linker.nativeLinker().downcallHandle(taking(3), Linker.Option.critical(false));
  }

  private Native() {}

  /**
   * Calls a function without allocating, for the data path. Cast the result down to the function's
   * type.
   */
  static long call(MemorySegment function, long a, long b, long c) {
    try {
      return (long) PLAIN.invokeExact(function, a, b, c);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /**
   * Links the critical downcall ahead of its first use, which must not spend the time and memory to
   * link.
   */
  static void linkCritical() {
    var _ = Critical.HANDLE;
  }

  /**
   * As {@link #call}, for a function that returns an {@code int}. A critical call is cheaper, but
   * holds up the garbage collector.
   */
  static int postOrPoll(MemorySegment function, boolean critical, long a, long b, long c) {
    try {
      return (int)
          (critical
              ? (long) Critical.HANDLE.invokeExact(function, a, b, c)
              : (long) PLAIN.invokeExact(function, a, b, c));
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** Calls a function that fails by returning null and setting errno. */
  static long pointer(String name, MemorySegment function, long... arguments)
      throws ErrnoException {
    for (int tries = 1; ; tries++) {
      Result result = invoke(function, arguments);
      if (result.value != 0) {
        return result.value;
      }
      if (result.errno != Errno.EINTR || tries == MOST_TRIES) {
        throw new ErrnoException(name, result.errno != 0 ? result.errno : Errno.EIO);
      }
    }
  }

  /**
   * Calls a function that returns 0 on success. On failure libibverbs returns the error number,
   * some of its drivers minus that, and librdmacm -1 with errno set.
   */
  static void status(String name, MemorySegment function, long... arguments) throws ErrnoException {
    for (int tries = 1; ; tries++) {
      Result result = invoke(function, arguments);
      int status = (int) result.value;
      if (status == 0) {
        return;
      }
      int errno = status == -1 && result.errno != 0 ? result.errno : Math.abs(status);
      if (errno != Errno.EINTR || tries == MOST_TRIES) {
        throw new ErrnoException(name, errno);
      }
    }
  }

  /** Calls a function that cannot fail, or that reports failure in a way of its own. */
  static long value(MemorySegment function, long... arguments) {
    return invoke(function, arguments).value;
  }

  /** The file of the shared library that a function is in; empty if there is none. */
  static String libraryOf(long function) {
    try (Arena arena = Arena.ofConfined()) {
      long info = allocate(arena, DL_INFO_BYTES);
      boolean found = (int) call(libc("dladdr"), function, info, 0) != 0;
      return found ? Pages.ALL.getString(readPointer(info)) : "";
    }
  }

  /** Zeroed memory that lives until {@link #free}. Pages that are never written cost nothing. */
  static long allocate(long size) throws ErrnoException {
    return pointer("calloc", CALLOC, 1, size);
  }

  static long allocate(Arena arena, long size) {
    return arena.allocate(size, Long.BYTES).address();
  }

  static void free(long address) {
    call(FREE, address, 0, 0);
  }

  static long readPointer(long address) {
    return Pages.ALL.get(JAVA_LONG, address);
  }

  static void writePointer(long address, long value) {
    Pages.ALL.set(JAVA_LONG, address, value);
  }

  static byte[] read(long address, int length) {
    return Pages.ALL.asSlice(address, length).toArray(JAVA_BYTE);
  }

  private static Result invoke(MemorySegment function, long[] arguments) {
    long[] a = Arrays.copyOf(arguments, MAX_ARGUMENTS);
    // Allocate first: if a full heap hid the result, the call would be repeated, and could free
    // something twice.
    Result result = new Result();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
      // Clear errno: not every failure sets it, and a stale value would pass for the cause.
      Pages.ALL.set(JAVA_INT, call(ERRNO_LOCATION, 0, 0, 0), 0);
      result.value =
          (long) WITH_ERRNO.invokeExact(function, state, a[0], a[1], a[2], a[3], a[4], a[5]);
      result.errno = state.get(JAVA_INT, ERRNO_OFFSET);
      return result;
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  private static FunctionDescriptor taking(int count) {
    MemoryLayout[] arguments = new MemoryLayout[count];
    Arrays.fill(arguments, JAVA_LONG);
    return FunctionDescriptor.of(JAVA_LONG, arguments);
  }

  private static MemorySegment libc(String name) {
    return Linker.nativeLinker().defaultLookup().findOrThrow(name);
  }
}
