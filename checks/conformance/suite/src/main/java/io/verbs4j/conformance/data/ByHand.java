package io.verbs4j.conformance.data;

import static io.verbs4j.Access.REMOTE_ATOMIC;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;
import static io.verbs4j.Attribute.ACCESS;
import static io.verbs4j.Attribute.ACK_TIMEOUT;
import static io.verbs4j.Attribute.INITIATOR_DEPTH;
import static io.verbs4j.Attribute.PARTITION_INDEX;
import static io.verbs4j.Attribute.PATH;
import static io.verbs4j.Attribute.PATH_MTU;
import static io.verbs4j.Attribute.PEER_NUMBER;
import static io.verbs4j.Attribute.PORT;
import static io.verbs4j.Attribute.QUEUE_KEY;
import static io.verbs4j.Attribute.RECEIVE_SEQUENCE;
import static io.verbs4j.Attribute.RESPONDER_RESOURCES;
import static io.verbs4j.Attribute.RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_TIMER;
import static io.verbs4j.Attribute.SEND_SEQUENCE;
import static io.verbs4j.QueuePairBuilder.DEFAULT_QUEUE_KEY;
import static io.verbs4j.QueuePairState.INIT;
import static io.verbs4j.QueuePairState.READY_TO_RECEIVE;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.QueuePairState.RESET;
import static io.verbs4j.QueuePairType.RELIABLE_CONNECTED;
import static io.verbs4j.QueuePairType.UNRELIABLE_DATAGRAM;
import static io.verbs4j.conformance.harness.Side.MAIN;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/** Takes a queue pair through its states with the attributes that the specification asks for. */
final class ByHand {
  /** Changes attributes. Each move then takes those of them that it needs. */
  @FunctionalInterface
  interface Tuning extends Serializable {
    Tuning NONE = all -> all;

    Attributes apply(Attributes all);
  }

  private ByHand() {}

  /** A working value for every attribute that a connection to the peer needs. */
  static Attributes towards(QueuePair own, QueuePairAddress peer) throws RdmaException {
    return Attributes.of(PARTITION_INDEX, 0)
        .with(PORT, 1)
        .with(ACCESS, Set.of(REMOTE_READ, REMOTE_WRITE, REMOTE_ATOMIC))
        .with(QUEUE_KEY, DEFAULT_QUEUE_KEY)
        .with(PATH, path(peer))
        .with(PATH_MTU, Math.min(own.address().mtu(), peer.mtu()))
        .with(PEER_NUMBER, peer.number())
        .with(RECEIVE_SEQUENCE, peer.sequence())
        .with(SEND_SEQUENCE, own.address().sequence())
        .with(INITIATOR_DEPTH, 4)
        .with(RESPONDER_RESOURCES, 4)
        .with(RNR_TIMER, Duration.ofNanos(640_000))
        .with(ACK_TIMEOUT, Duration.ofSeconds(1))
        .with(RETRY_COUNT, 6)
        .with(RNR_RETRY_COUNT, Attribute.UNLIMITED_RNR_RETRIES);
  }

  static AddressPath path(QueuePairAddress peer) {
    return AddressPath.to(peer.gid()).withLid(peer.lid());
  }

  /** What a type must give for a move on the way up from RESET. */
  static List<Attribute<?>> required(QueuePairType type, QueuePairState from, QueuePairState to) {
    boolean datagram = type == UNRELIABLE_DATAGRAM;
    boolean reliable = type == RELIABLE_CONNECTED;
    if (from == RESET && to == INIT) {
      return List.of(PARTITION_INDEX, PORT, datagram ? QUEUE_KEY : ACCESS);
    }
    if (from == INIT && to == READY_TO_RECEIVE && !datagram) {
      return reliable
          ? List.of(PATH, PATH_MTU, PEER_NUMBER, RECEIVE_SEQUENCE, RESPONDER_RESOURCES, RNR_TIMER)
          : List.of(PATH, PATH_MTU, PEER_NUMBER, RECEIVE_SEQUENCE);
    }
    if (from == READY_TO_RECEIVE && to == READY_TO_SEND) {
      return reliable
          ? List.of(SEND_SEQUENCE, ACK_TIMEOUT, RETRY_COUNT, RNR_RETRY_COUNT, INITIATOR_DEPTH)
          : List.of(SEND_SEQUENCE);
    }
    return List.of();
  }

  static Attributes only(Attributes all, List<Attribute<?>> wanted) {
    Attributes kept = all;
    for (Attribute<?> attribute : all.present()) {
      kept = wanted.contains(attribute) ? kept : kept.without(attribute);
    }
    return kept;
  }

  static void move(QueuePair queuePair, QueuePairState to, Attributes all) throws RdmaException {
    queuePair.modify(to, only(all, required(queuePair.type(), queuePair.state(), to)));
  }

  /** Starts again from RESET, and stops in a state. */
  static void bringTo(QueuePair queuePair, QueuePairState goal, Attributes all)
      throws RdmaException {
    queuePair.modify(RESET);
    List<QueuePairState> way = List.of(INIT, READY_TO_RECEIVE, READY_TO_SEND, goal);
    for (int i = 0; queuePair.state() != goal; i++) {
      move(queuePair, way.get(i), all);
    }
  }

  /** Builds the main queue pairs of two ends, and takes each to a state, aimed at the other. */
  static void connect(End a, Tuning atA, End b, Tuning atB, QueuePairState stateOfB)
      throws Exception {
    QueuePairAddress ofA = a.call(side -> side.build(MAIN, Shape.DEFAULT).address());
    QueuePairAddress ofB = b.call(side -> side.build(MAIN, Shape.DEFAULT).address());
    b.run(side -> aim(side, ofA, atB, stateOfB));
    a.run(side -> aim(side, ofB, atA, READY_TO_SEND));
  }

  static void connect(End a, Tuning atA, End b, Tuning atB) throws Exception {
    connect(a, atA, b, atB, READY_TO_SEND);
  }

  /** Keeps the attributes, for later moves. */
  private static void aim(Side side, QueuePairAddress peer, Tuning tuning, QueuePairState state)
      throws RdmaException {
    bringTo(side.queuePair(), state, side.put(tuning.apply(towards(side.queuePair(), peer))));
  }
}
