package io.verbs4j.linux;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** A function of the C library that takes up to four integers or pointers. For the control path. */
public final class CFunction {
  private final String name;
  private final MemorySegment function;

  public CFunction(String name) {
    this.name = name;
    function = Libc.find(name);
  }

  /** Calls the function. Cast the result down to the function's type. */
  public long call(long... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      return call(arena.allocate(Libc.ERRNO_SIZE, Long.BYTES), arguments);
    }
  }

  /** Calls a function that fails by returning the {@code int} -1 and setting errno. */
  public void check(long... arguments) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment errno = arena.allocate(Libc.ERRNO_SIZE, Long.BYTES);
      if ((int) call(errno, arguments) == -1) {
        throw new ErrnoException(name, Libc.errnoIn(errno));
      }
    }
  }

  private long call(MemorySegment errno, long[] arguments) {
    long[] a = Arrays.copyOf(arguments, 4);
    return Libc.call(function, errno, a[0], a[1], a[2], a[3]);
  }
}
