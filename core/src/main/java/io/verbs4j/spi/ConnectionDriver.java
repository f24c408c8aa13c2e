package io.verbs4j.spi;

import io.verbs4j.Attributes;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;

/**
 * What both ends of a connection have. Core keeps its state, makes these calls in a legal order
 * with the control lock held, and moves the queue pair. A step that starts without throwing ends in
 * one call of the {@link ConnectionSink}, by its timeout, perhaps before the step returns.
 */
public interface ConnectionDriver {

  /** The route, once it is resolved or a request has arrived. */
  Route route();

  /**
   * The attributes that the manager has for a move: {@code rdma_init_qp_attr}. Core keeps those
   * that the move takes, and adds the read depths and timers, and the retry counts if absent.
   */
  Attributes attributesFor(QueuePairState state) throws RdmaException;

  /**
   * Called when the connection or attempt has ended, from either side. The driver tells the peer if
   * it does not know, and does not wait for it. Core has halted the queue pair.
   */
  void disconnect();

  /** Cancels whatever is under way and frees the connection. The sink is not called afterwards. */
  void close();
}
