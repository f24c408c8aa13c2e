package io.verbs4j.spi;

import java.io.IOException;

/** Descriptors that one thread at a time waits for, each with a handler. */
public interface Selection {
  /** Waits, for ever if the timeout is negative, and runs the handlers of those that are ready. */
  void await(long timeoutNanos) throws IOException;

  /** The shortest timeout that it can keep to. */
  default long shortestWaitNanos() {
    return 0;
  }

  /** Ends the current wait, or else the next. Safe after close. */
  void wakeup();

  /** Frees it, and ends the current wait. */
  void close();
}
