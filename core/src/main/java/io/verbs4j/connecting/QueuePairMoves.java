package io.verbs4j.connecting;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.queues.QueuePairControl;
import io.verbs4j.queues.Transitions;
import io.verbs4j.spi.PeerOffer;
import java.util.List;

/** Moves a connection's queue pair through its states. Guarded by the device's control lock. */
final class QueuePairMoves {
  private final Handshake handshake;
  private final Connection connection;
  private final PortSpace space;

  QueuePairMoves(Handshake handshake, Connection connection, PortSpace space) {
    this.handshake = handshake;
    this.connection = connection;
    this.space = space;
  }

  /** Throws unless the connection can take this queue pair as it is. */
  void checkFits(QueuePairControl with, boolean movedByCaller) {
    QueuePairType type = queuePairType();
    if (with.type() != type) {
      throw new IllegalArgumentException(
          "the port space " + space + " takes queue pairs of type " + type);
    }
    if (with.connection != null) {
      throw new IllegalStateException(with.queuePair() + " already has " + with.connection);
    }
    boolean ready = space.isDatagram() && with.state() == QueuePairState.READY_TO_SEND;
    if (with.state() != QueuePairState.INIT && !ready && !(movedByCaller && receives(with))) {
      throw new IllegalStateException(
          with.queuePair() + " is in state " + with.state() + ", not INIT; reset it first");
    }
  }

  /** The attributes for a move: the manager's, and the user's choices. */
  Attributes attributes(Patience settled, QueuePairState next) throws RdmaException {
    PeerOffer offer = handshake.offer();
    ConnectionOptions chosen = settled.options();
    QueuePairType type = queuePairType();
    QueuePairState from =
        switch (next) {
          case INIT, READY_TO_RECEIVE -> QueuePairState.INIT;
          case READY_TO_SEND -> QueuePairState.READY_TO_RECEIVE;
          default ->
              throw new IllegalArgumentException("the manager has no attributes for " + next);
        };
    if (next != QueuePairState.INIT && offer == null && !space.isDatagram()) {
      throw new IllegalStateException(connection + " has not heard from its peer");
    }
    int served = offer == null ? 0 : offer.initiatorDepth();
    Attributes managed = settled.retryCounts().with(handshake.driver().attributesFor(next));
    Attributes all =
        managed
            .with(settled.timers(managed.get(Attribute.RETRY_COUNT)))
            .with(Attribute.RESPONDER_RESOURCES, chosen.responderResources())
            .with(Attribute.INITIATOR_DEPTH, Math.min(served, chosen.initiatorDepth()));
    return Transitions.select(type, from, next, all);
  }

  /** Moves the queue pair to ready to send, skipping the moves that it has made already. */
  void makeReady(QueuePairControl moved, Patience settled) throws RdmaException {
    boolean ready =
        settled.options().manualTransitions()
            ? receives(moved)
            : moved.state() == QueuePairState.READY_TO_SEND;
    if (!ready) {
      for (QueuePairState next :
          List.of(
              QueuePairState.INIT, QueuePairState.READY_TO_RECEIVE, QueuePairState.READY_TO_SEND)) {
        moved.modify(next, attributes(settled, next));
      }
    }
  }

  private static boolean receives(QueuePairControl queuePair) {
    return queuePair.state() == QueuePairState.READY_TO_RECEIVE
        || queuePair.state() == QueuePairState.READY_TO_SEND;
  }

  private QueuePairType queuePairType() {
    return space.isDatagram()
        ? QueuePairType.UNRELIABLE_DATAGRAM
        : QueuePairType.RELIABLE_CONNECTED;
  }
}
