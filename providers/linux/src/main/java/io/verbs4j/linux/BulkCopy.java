package io.verbs4j.linux;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.support.MemoryFaults;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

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
          return true;
        }
      };

  private BulkCopy() {}

  /** Call it while setting up, so that the first copy needs no memory. It links nothing. */
  public static void load() {}

  /**
   * The ranges may overlap. As with {@link Pages#ALL}, the library must own both: a fault here ends
   * the process. The collector waits for the copy, so keep it to a megabyte or so.
   */
  public static void copy(long from, long to, int length) {
    if (LINKING.isReady()) {
      Memmove.call(from, to, length);
    } else {
      MemorySegment.copy(Pages.ALL, from, Pages.ALL, to, length);
    }
  }

  /** Copies from anybody's memory to the library's. A fault in the source is an error. */
  public static void copy(MemorySegment from, long offset, long to, int length) {
    MemorySegment.copy(from, offset, Pages.ALL, to, length);
    if (from.isMapped()) {
      MemoryFaults.throwPending();
    }
  }

  private static final class Memmove {
    @SuppressWarnings("restricted")
    private static final MethodHandle HANDLE =
        Linker.nativeLinker()
            .downcallHandle(
                Linker.nativeLinker().defaultLookup().findOrThrow("memmove"),
                FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_LONG, JAVA_LONG),
                Linker.Option.critical(false));

    static void call(long from, long to, long length) {
      try {
        HANDLE.invokeExact(to, from, length);
      } catch (Throwable t) {
        throw Handles.unchecked(t);
      }
    }
  }
}
