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
   * Whether requests complete in a queue of the device's own, with no call. A poll must then ask it
   * however lately it was asked, or would miss what has completed.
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
