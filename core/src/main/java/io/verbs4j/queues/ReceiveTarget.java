package io.verbs4j.queues;

import io.verbs4j.spi.WorkQueue;

/** Where receives are posted: a queue pair's own queue, or a shared one. */
public sealed interface ReceiveTarget permits ReceiveQueue, SharedReceives {
  int depth();

  int maxBuffers();

  /** Posts all the staged receives and empties their queue, or else posts none. */
  boolean postAll(WorkQueue staged);

  /** Throws for a post that has found no room. */
  void checkPosted(boolean posted);
}
