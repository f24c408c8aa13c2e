package io.verbs4j.netty;

import io.netty.channel.IoEvent;
import io.netty.channel.IoHandle;
import io.netty.channel.IoOps;
import io.verbs4j.CompletionQueue;
import org.jspecify.annotations.Nullable;

/** What an {@link RdmaIoHandler} drives. Its {@code close} only starts the closing. */
@SuppressWarnings("try") // Netty declares that close throws any exception
interface RdmaIoHandle extends IoHandle {
  /** Asks for an event whenever the queue has completions; a null queue ends the watching. */
  record Watch(@Nullable CompletionQueue queue) implements IoOps {}

  /**
   * Submitted as an operation, asks for one call of the handle in the loop's next pass. It is also
   * the event of every such call.
   */
  enum Turn implements IoOps, IoEvent {
    INSTANCE
  }

  /**
   * Asks for a {@link #tick} whenever {@link #tickNanos} have passed, until that method returns
   * zero. Netty's own timers will not do: one that meets a full heap is dropped, and may end the
   * loop.
   */
  enum Tick implements IoOps {
    INSTANCE
  }

  default long tickNanos() {
    return 0;
  }

  /** Runs the handle's timers. The loop calls {@code handle} straight afterwards. */
  default void tick(long now) {}

  @Override
  void close();

  /** Reports that handling an event has thrown. A stream channel then closes. */
  void fail(Throwable cause);

  /** Waits until closing has nothing left to do outside the event loop. */
  default void awaitClosed() {}
}
