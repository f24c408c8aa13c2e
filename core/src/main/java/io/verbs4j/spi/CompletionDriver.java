package io.verbs4j.spi;

import io.verbs4j.RdmaException;

/** What feeds a completion queue. Every call is made with the queue lock held. */
public interface CompletionDriver {
  /** Does a bounded amount of work that may complete requests. Never blocks. */
  void progress();

  /**
   * As {@link #progress}, for a caller that is waiting for the result and will be back. So it may
   * stop at the first completion, and need not add more than are wanted.
   */
  default void poll(int wanted) {
    progress();
  }

  /**
   * Whether the device completes requests by itself, into a queue of its own. Every poll must then
   * ask the driver, or it would miss completions.
   */
  default boolean hasOwnQueue() {
    return false;
  }

  /**
   * The caller may now sleep: from here on, completions must be added without anybody calling
   * {@link #progress}, for as long as the queue {@linkplain CompletionContext#isWatched is
   * watched}. Work that is already waiting must not be missed.
   */
  void watch();

  /** Makes room for at least this many entries. */
  default void resize(int capacity) throws RdmaException {}

  /** Frees it. */
  void close();
}
