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
 * Every downcall. Linking one generates classes and takes milliseconds, so each has a holder that
 * links it on first use. Pointers travel as {@code long}, which needs no segment.
 */
final class Libc {
  /** The bytes that a caller of {@link #syscall} provides for errno. */
  static final long ERRNO_SIZE = Linker.Option.captureStateLayout().byteSize();

  private static final long ERRNO_OFFSET =
      Linker.Option.captureStateLayout().byteOffset(MemoryLayout.PathElement.groupElement("errno"));

  private Libc() {}

  /** Returns the result, or minus errno as the kernel does. */
  static long syscall(
      MemorySegment errno, long number, long a, long b, long c, long d, long e, long f) {
    try {
      long result = (long) Syscall.HANDLE.invokeExact(errno, number, a, b, c, d, e, f);
      return result == -1 ? -errno.get(JAVA_INT, ERRNO_OFFSET) : result;
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** Returns the result, or -1. Capturing errno allocates until C2 has compiled the caller. */
  static long syscallWithoutErrno(long number, long a, long b, long c, long d, long e, long f) {
    try {
      return (long) SyscallWithoutErrno.HANDLE.invokeExact(number, a, b, c, d, e, f);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  static long malloc(long size) {
    try {
      return (long) Malloc.HANDLE.invokeExact(size);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  static void free(long address) {
    try {
      Free.HANDLE.invokeExact(address);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  static long strerror(int errno) {
    try {
      return (long) Strerror.HANDLE.invokeExact(errno);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  static long pageSize() {
    return PageSize.BYTES;
  }

  @SuppressWarnings("restricted")
  private static MethodHandle link(String name, FunctionDescriptor type, Linker.Option... options) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), type, options);
  }

  private static FunctionDescriptor syscallType() {
    return FunctionDescriptor.of(
        JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
  }

  private static final class Syscall {
    static final MethodHandle HANDLE =
        link(
            "syscall",
            syscallType(),
            Linker.Option.firstVariadicArg(1),
            Linker.Option.captureCallState("errno"));
  }

  private static final class SyscallWithoutErrno {
    static final MethodHandle HANDLE =
        link("syscall", syscallType(), Linker.Option.firstVariadicArg(1));
  }

  private static final class Malloc {
    static final MethodHandle HANDLE = link("malloc", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
  }

  private static final class Free {
    static final MethodHandle HANDLE = link("free", FunctionDescriptor.ofVoid(JAVA_LONG));
  }

  private static final class Strerror {
    static final MethodHandle HANDLE = link("strerror", FunctionDescriptor.of(JAVA_LONG, JAVA_INT));
  }

  private static final class PageSize {
    static final long BYTES = query();

    private static int query() {
      try {
        return (int) link("getpagesize", FunctionDescriptor.of(JAVA_INT)).invokeExact();
      } catch (Throwable t) {
        throw unchecked(t);
      }
    }
  }
}
