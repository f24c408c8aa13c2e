package io.verbs4j.fabric.tagged;

import io.verbs4j.fabric.CollectiveException;
import java.util.List;

/** The messages between this rank and one member of the group, in both directions. */
sealed interface Lane permits OwnLane, RemoteLane {
  /** Queues a send. */
  void send(Request send);

  /** Starts to move an unexpected message to the receive that has matched it. */
  void deliver(UnexpectedMessage message, Request receive);

  /** Does what it can without waiting, and tells whether anything moved. */
  boolean progress() throws CollectiveException;

  /** The requests that have not ended: the sends, and the receives that have matched a message. */
  List<Request> unfinished();

  /** Whether any request is {@link #unfinished}. */
  boolean isBusy();

  /** Fails the {@link #unfinished} requests, and releases their memory. */
  void fail(CollectiveException why);
}
