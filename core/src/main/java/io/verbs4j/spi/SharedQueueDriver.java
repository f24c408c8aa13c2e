package io.verbs4j.spi;

import io.verbs4j.RdmaException;
import java.util.function.LongConsumer;

/** A shared receive queue. Every call is made with its lock held. */
public interface SharedQueueDriver {
  /** The doorbell: there are new receives. */
  void receivesPosted();

  /** How many receives the driver has taken that still count against the queue's depth. */
  default int held() {
    return 0;
  }

  /**
   * After {@link #close}: forgets the {@linkplain #held held} receives, and passes on their ids.
   */
  default void releaseHeld(LongConsumer ids) {}

  /** Sets the limit; 0 disarms it. */
  void arm(int limit) throws RdmaException;

  /** The limit, which is 0 once its event has fired. */
  int limit() throws RdmaException;

  /** Makes room for this many receives. */
  default void resize(int depth) throws RdmaException {}

  /** Frees it. */
  void close();
}
