package io.verbs4j.linux;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;

/**
 * A non-blocking eventfd: readable from a signal until the next clear. Any thread may do either,
 * without allocating. The owner must ensure that no call overlaps {@link #close}.
 */
final class EventCounter {
  private static final long ONE = Arena.global().allocateFrom(JAVA_LONG, 1).address();
  private static final long DISCARD = Arena.global().allocate(JAVA_LONG).address();

  final int descriptor;

  EventCounter() throws ErrnoException {
    descriptor = (int) SystemCall.EVENTFD2.call(0, Descriptors.O_CLOEXEC | Descriptors.O_NONBLOCK);
  }

  void signal() {
    // It can fail only when the counter is full, and so already readable.
    SystemCall.WRITE.invokeIgnoringErrno(descriptor, ONE, Long.BYTES);
  }

  void clear() {
    // It can fail only when already clear.
    SystemCall.READ.invokeIgnoringErrno(descriptor, DISCARD, Long.BYTES);
  }

  void close() {
    Descriptors.close(descriptor);
  }
}
