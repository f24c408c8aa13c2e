package io.verbs4j.fabric.tagged;

import io.verbs4j.fabric.CollectiveException;
import java.util.List;

/** The messages between this rank and one member of the group, in both directions. */
sealed interface Lane permits OwnLane, RemoteLane {
  /** Queues a send. */
  void send(Request send);

  /** Starts to move a message that has waited to the receive that has taken it. */
  void deliver(Unexpected message, Request receive);

  /** Does what it can without waiting, and tells whether anything moved. */
  boolean progress() throws CollectiveException;

  /** The sends, and the receives that have their message, which have not ended. */
  List<Request> unfinished();

  /** Whether there are any. */
  boolean isBusy();

  /** Ends those, and lets go of their memory. */
  void fail(CollectiveException why);
}
