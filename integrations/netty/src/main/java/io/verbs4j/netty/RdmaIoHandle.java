package io.verbs4j.netty;

import io.netty.channel.IoEvent;
import io.netty.channel.IoHandle;
import io.netty.channel.IoOps;
import io.verbs4j.CompletionQueue;
import org.jspecify.annotations.Nullable;

/** What an {@link RdmaIoHandler} drives. Its {@code close} only starts the closing. */
@SuppressWarnings("try") // Netty declares that close throws any exception
interface RdmaIoHandle extends IoHandle {
  /** Asks for an event whenever the queue has completions; with null, for no more of those. */
  record Watch(@Nullable CompletionQueue queue) implements IoOps {}

  /** As an operation it asks for one event in the loop's next pass, and it is the only event. */
  enum Turn implements IoOps, IoEvent {
    INSTANCE
  }

  /**
   * Asks for a {@link #tick} whenever {@link #tickNanos} have passed, until that is zero. Netty's
   * own timers will not do: one that meets a full heap is dropped, and may end the loop.
   */
  enum Tick implements IoOps {
    INSTANCE
  }

  default long tickNanos() {
    return 0;
  }

  /** An event follows. */
  default void tick(long now) {}

  @Override
  void close();

  /** Handling an event has thrown, so it reports that and closes. */
  void fail(Throwable cause);

  /** Waits until closing has nothing left to do outside the event loop. */
  default void awaitClosed() {}
}
