package io.verbs4j.connecting;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.queues.QueuePairControl;
import io.verbs4j.queues.Transitions;
import io.verbs4j.values.Checks;
import java.util.List;

/** Connects a queue pair without the connection manager. */
public final class ByHand {
  private ByHand() {}

  /** See {@link QueuePair#connect(QueuePairAddress)}. Needs the control lock. */
  public static void connect(QueuePairControl queuePair, QueuePairAddress peer, Patience usual)
      throws RdmaException {
    if (queuePair.type() == QueuePairType.UNRELIABLE_DATAGRAM) {
      throw new IllegalStateException("a datagram queue pair has no peer; use activate()");
    }
    DeviceInfo device = usual.device().info();
    Checks.supported(device, Feature.CONNECT_BY_HAND);
    QueuePairAddress own = queuePair.address();
    AddressPath path = AddressPath.to(peer.gid()).withLid(peer.lid()).withPort(queuePair.port());
    Attributes all =
        usual
            .retryCounts()
            .with(usual.timers(usual.options().retryCount()))
            .with(Attribute.PATH, path)
            .with(Attribute.PATH_MTU, Math.min(own.mtu(), peer.mtu()))
            .with(Attribute.PEER_NUMBER, peer.number())
            .with(Attribute.RECEIVE_SEQUENCE, peer.sequence())
            .with(Attribute.SEND_SEQUENCE, own.sequence())
            .with(
                Attribute.INITIATOR_DEPTH,
                (int) Math.min(peer.responderResources(), device.limit(Limit.INITIATOR_DEPTH)))
            .with(Attribute.RESPONDER_RESOURCES, (int) device.limit(Limit.RESPONDER_RESOURCES));
    for (QueuePairState next :
        List.of(QueuePairState.READY_TO_RECEIVE, QueuePairState.READY_TO_SEND)) {
      queuePair.modify(next, Transitions.select(queuePair.type(), queuePair.state(), next, all));
    }
  }
}
