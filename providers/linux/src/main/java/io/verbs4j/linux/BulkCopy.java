package io.verbs4j.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.support.MemoryFaults;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.util.Objects;

/**
 * Copies with the C library, which knows this processor. On x86 it moves whole cache lines without
 * first fetching those that it overwrites, and so between two CPUs takes a half or a third of the
 * time of the JVM's loop.
 */
public final class BulkCopy {
  static final Preparation LINKING =
      new Preparation("verbs4j-link") {
        @Override
        boolean prepare() {
          Memmove.call(0, 0, 0);
          Memmove.call(MemorySegment.NULL, 0, 0, 0);
          return true;
        }
      };

  private static final Preparation ARRAY_LINKING =
      new Preparation("verbs4j-link") {
        @Override
        boolean prepare() {
          ArrayMemmove.call(
              MemorySegment.ofArray(new byte[1]), MemorySegment.ofArray(new byte[1]), 1);
          return true;
        }
      };

  private static final int WORTH_A_CALL_BYTES = 2048;

  private BulkCopy() {}

  /**
   * Loads this class, without linking anything. Call while setting up, so that the first copy needs
   * no memory.
   */
  public static void load() {}

  /**
   * Copies between addresses; the ranges may overlap. As with {@link Pages#ALL}, the library must
   * own both: a fault here ends the process. The collector waits for the copy, so keep it to a
   * megabyte or so.
   */
  public static void copy(long from, long to, int length) {
    if (LINKING.isReady()) {
      Memmove.call(from, to, length);
    } else {
      MemorySegment.copy(Pages.ALL, from, Pages.ALL, to, length);
    }
  }

  /** Copies from anybody's memory to the library's. A fault in a mapped file is an error. */
  public static void copy(MemorySegment from, long offset, long to, int length) {
    if (length >= WORTH_A_CALL_BYTES && from.isNative() && !from.isMapped() && LINKING.isReady()) {
      Memmove.call(from, Objects.checkFromIndexSize(offset, length, from.byteSize()), to, length);
      return;
    }
    MemorySegment.copy(from, offset, Pages.ALL, to, length);
    if (from.isMapped()) {
      MemoryFaults.throwPending();
    }
  }

  /** Copies from an array to the library's memory. */
  public static void copy(byte[] from, int offset, long to, int length) {
    if (!copyLarge(from, offset, to, length, true)) {
      MemorySegment.copy(from, offset, Pages.ALL, JAVA_BYTE, to, length);
    }
  }

  /** Copies from the library's memory to an array. */
  public static void copy(long from, byte[] to, int offset, int length) {
    if (!copyLarge(to, offset, from, length, false)) {
      MemorySegment.copy(Pages.ALL, JAVA_BYTE, from, to, offset, length);
    }
  }

  private static boolean copyLarge(
      byte[] array, int offset, long address, int length, boolean fromArray) {
    if (length < WORTH_A_CALL_BYTES || !ARRAY_LINKING.isReady()) {
      return false;
    }
    try {
      MemorySegment part = MemorySegment.ofArray(array).asSlice(offset, length);
      MemorySegment memory = MemorySegment.ofAddress(address);
      ArrayMemmove.call(fromArray ? part : memory, fromArray ? memory : part, length);
      return true;
    } catch (OutOfMemoryError _) {
      // The segments take heap until the JIT has compiled them away. The plain copy takes none.
      return false;
    }
  }

  private static final class ArrayMemmove {
    @SuppressWarnings("restricted")
    private static final MethodHandle HANDLE =
        Linker.nativeLinker()
            .downcallHandle(
                Linker.nativeLinker().defaultLookup().findOrThrow("memmove"),
                FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.ADDRESS, JAVA_LONG),
                Linker.Option.critical(true));

    static void call(MemorySegment from, MemorySegment to, long length) {
      try {
        HANDLE.invokeExact(to, from, length);
      } catch (Throwable t) {
        throw Handles.unchecked(t);
      }
    }
  }

  private static final class Memmove {
    private static final MethodHandle HANDLE =
        link(FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_LONG, JAVA_LONG));

    // The function ignores a fourth argument, whose arena the JVM keeps open during the call.
    private static final MethodHandle HOLDING =
        link(FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_LONG, JAVA_LONG, ValueLayout.ADDRESS));

    @SuppressWarnings("restricted")
    private static MethodHandle link(FunctionDescriptor signature) {
      Linker linker = Linker.nativeLinker();
      return linker.downcallHandle(
          linker.defaultLookup().findOrThrow("memmove"), signature, Linker.Option.critical(false));
    }

    static void call(MemorySegment from, long offset, long to, long length) {
      try {
        HOLDING.invokeExact(to, from.address() + offset, length, from);
      } catch (Throwable t) {
        throw Handles.unchecked(t);
      }
    }

    static void call(long from, long to, long length) {
      try {
        HANDLE.invokeExact(to, from, length);
      } catch (Throwable t) {
        throw Handles.unchecked(t);
      }
    }
  }
}
