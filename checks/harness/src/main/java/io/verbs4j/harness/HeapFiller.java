package io.verbs4j.harness;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Fills the heap of a test's child JVM. The count of spare bytes needs {@code -XX:-UseTLAB}. */
public final class HeapFiller {
  private static @Nullable Object held;

  @SuppressWarnings("unused") // It only holds memory.
  private static volatile byte @Nullable [] spare;

  private HeapFiller() {}

  /** Takes all of the heap but for about so many bytes. */
  public static void fillAllBut(int bytes) {
    spare = new byte[bytes];
    fill();
    spare = null;
  }

  /** Takes all of the heap, and whatever comes free for so long. */
  public static void fillForMillis(long millis) {
    long end = System.nanoTime() + millis * 1_000_000;
    do {
      fill();
    } while (System.nanoTime() - end < 0);
  }

  /** Gives the heap back. */
  public static void drop() {
    held = null;
  }

  private static void fill() {
    for (int size = 1 << 16; size > 0; ) {
      try {
        // No array is as small as the smallest objects.
        if (size == 1) {
          held = new AtomicReference<>(held);
        } else {
          @Nullable Object[] more = new Object[size];
          more[0] = held;
          held = more;
        }
      } catch (OutOfMemoryError _) {
        size /= 16;
      }
    }
  }
}
