package io.verbs4j.agent.sockets;

import static io.verbs4j.linux.Pages.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

/** Reads an array of {@code iovec} that the JDK has made. */
final class IoVectors {
  private static final long ENTRY_BYTES = 16;

  private IoVectors() {}

  static long address(long vector, int index) {
    return ALL.get(JAVA_LONG, vector + index * ENTRY_BYTES);
  }

  static long length(long vector, int index) {
    return ALL.get(JAVA_LONG, vector + index * ENTRY_BYTES + Long.BYTES);
  }

  static long total(long vector, int count) {
    long total = 0;
    for (int i = 0; i < count; i++) {
      total += length(vector, i);
    }
    return total;
  }
}
