package io.verbs4j.linux;

import static io.verbs4j.linux.Handles.unchecked;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * Every downcall. Linking a shape of call generates classes and takes milliseconds, so there are
 * only two, each linked on first use: seven words in and one out, with and without errno. On both
 * processors a C function ignores the arguments that it does not declare. Pointers travel as {@code
 * long}, which needs no segment.
 */
final class Libc {
  /** The bytes that a caller of {@link #syscall} provides for errno. */
  static final long ERRNO_SIZE = Linker.Option.captureStateLayout().byteSize();

  private static final long ERRNO_OFFSET =
      Linker.Option.captureStateLayout().byteOffset(MemoryLayout.PathElement.groupElement("errno"));

  private static final MemorySegment SYSCALL = find("syscall");
  private static final MemorySegment MALLOC = find("malloc");
  private static final MemorySegment FREE = find("free");
  private static final MemorySegment STRERROR = find("strerror");

  private Libc() {}

  /** Returns the result, or minus errno as the kernel does. */
  static long syscall(
      MemorySegment errno, long number, long a, long b, long c, long d, long e, long f) {
    try {
      long result = (long) WithErrno.HANDLE.invokeExact(SYSCALL, errno, number, a, b, c, d, e, f);
      return result == -1 ? -errnoIn(errno) : result;
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** Returns the result, or -1. Capturing errno allocates until C2 has compiled the caller. */
  static long syscallWithoutErrno(long number, long a, long b, long c, long d, long e, long f) {
    try {
      return (long) WithoutErrno.HANDLE.invokeExact(SYSCALL, number, a, b, c, d, e, f);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** Calls any function, and leaves its errno where {@link #errnoIn} finds it. */
  static long call(MemorySegment function, MemorySegment errno, long a, long b, long c, long d) {
    try {
      return (long) WithErrno.HANDLE.invokeExact(function, errno, a, b, c, d, 0L, 0L, 0L);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  static int errnoIn(MemorySegment errno) {
    return errno.get(JAVA_INT, ERRNO_OFFSET);
  }

  static long malloc(long size) {
    return call(MALLOC, size);
  }

  static void free(long address) {
    call(FREE, address);
  }

  static long strerror(int errno) {
    return call(STRERROR, errno);
  }

  static long pageSize() {
    return PageSize.BYTES;
  }

  private static long call(MemorySegment function, long argument) {
    try {
      return (long) WithoutErrno.HANDLE.invokeExact(function, argument, 0L, 0L, 0L, 0L, 0L, 0L);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  static MemorySegment find(String name) {
    return Linker.nativeLinker().defaultLookup().findOrThrow(name);
  }

  @SuppressWarnings("restricted")
  private static MethodHandle link(Linker.Option... options) {
    FunctionDescriptor sevenWords =
        FunctionDescriptor.of(
            JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
    return Linker.nativeLinker().downcallHandle(sevenWords, options);
  }

  private static final class WithErrno {
    static final MethodHandle HANDLE =
        link(Linker.Option.firstVariadicArg(1), Linker.Option.captureCallState("errno"));
  }

  private static final class WithoutErrno {
    static final MethodHandle HANDLE = link(Linker.Option.firstVariadicArg(1));

    static {
      // Warm up now: the JVM generates a class for a handle at its 128th call, which might
      // otherwise meet a full heap.
      for (int i = 0; i < 128; i++) {
        call(FREE, 0);
      }
    }
  }

  private static final class PageSize {
    // getpagesize returns an int, and leaves the rest of the register undefined.
    static final long BYTES = (int) call(find("getpagesize"), 0);
  }
}
