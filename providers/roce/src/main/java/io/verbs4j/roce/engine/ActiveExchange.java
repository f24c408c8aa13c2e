package io.verbs4j.roce.engine;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.roce.wire.Field;
import io.verbs4j.roce.wire.ManagerMessage;
import io.verbs4j.roce.wire.ManagerMessage.Kind;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.spi.TimerCodes;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;

/** The active end of an exchange, which sends the request or the look-up. */
public final class ActiveExchange extends Exchange {
  // The peer resends its own messages about every half second, this many times.
  private static final int RESPONSE_TIMEOUT = 17;
  private static final int PEER_RESENDS = 15;
  private static final int PERMISSIVE_LIDS = -1;
  private static final int TEN_GIGABITS = 3;

  private final PortSpace space;
  private final ConnectionOptions options;
  private final long transaction;
  private boolean sharedQueue;
  private boolean heardFromPeer;

  public ActiveExchange(
      Manager manager, Route route, PortSpace space, ConnectionOptions options, ConnectionSink to) {
    super(manager, route);
    this.space = space;
    this.options = options;
    sink = to;
    trafficClass = options.typeOfService();
    transaction = manager.random.nextLong();
  }

  /** Reports that nothing listens, or that the backlog is full, as the peer's manager would. */
  public static void refuse(
      ConnectionSink to, PortSpace space, InetSocketAddress peer, Refusal why) {
    boolean lookUp = space.isDatagram();
    to.failed(
        lookUp ? ConnectionEvent.Type.UNREACHABLE : ConnectionEvent.Type.REJECTED,
        Refusal.explain(peer, lookUp, why.status(lookUp), new byte[0]));
  }

  public void start(int queuePair, boolean hasSharedQueue, long now, long patience) {
    ownNumber = queuePair;
    sharedQueue = hasSharedQueue;
    manager.name(this);
    ManagerMessage message =
        space.isDatagram()
            ? ManagerMessage.of(Kind.LOOK_UP, transaction)
                .set(Field.LOOK_UP_PARTITION, route().partitionKey())
            : request();
    message
        .set(Field.SENDER_ID, id)
        .set(Field.SERVICE, ManagerMessage.service(space.code(), peerAddress.getPort()))
        .setAddressing(ownAddress, peerAddress.getAddress())
        .setPrivateData(options.privateData());
    repeat(message, now, patience);
  }

  private ManagerMessage request() {
    return ManagerMessage.of(Kind.REQUEST, transaction)
        .set(Field.REQUEST_ADAPTER, adapter())
        .set(Field.REQUEST_QUEUE_PAIR, ownNumber)
        .set(Field.REQUEST_RESPONDER_RESOURCES, options.responderResources())
        .set(Field.REQUEST_INITIATOR_DEPTH, options.initiatorDepth())
        .set(Field.REQUEST_RECIPIENT_TIMEOUT, RESPONSE_TIMEOUT)
        .set(Field.REQUEST_SEQUENCE, receiveSequence)
        .set(Field.REQUEST_SENDER_TIMEOUT, RESPONSE_TIMEOUT)
        .set(Field.REQUEST_RETRY_COUNT, options.retryCount())
        .set(Field.REQUEST_PARTITION, route().partitionKey())
        .set(Field.REQUEST_MTU, ManagerMessage.mtuCode(mtu))
        .set(Field.REQUEST_RNR_RETRY_COUNT, options.rnrRetryCount())
        .set(Field.REQUEST_RESENDS, PEER_RESENDS)
        .set(Field.REQUEST_SHARED_QUEUE, sharedQueue ? 1 : 0)
        .set(Field.REQUEST_LIDS, PERMISSIVE_LIDS)
        .set(Field.REQUEST_SENDER_GID_HIGH, ownGid.high())
        .set(Field.REQUEST_SENDER_GID_LOW, ownGid.low())
        .set(Field.REQUEST_RECIPIENT_GID_HIGH, peerGid.high())
        .set(Field.REQUEST_RECIPIENT_GID_LOW, peerGid.low())
        .set(Field.REQUEST_RATE, TEN_GIGABITS)
        .set(Field.REQUEST_TRAFFIC_CLASS, trafficClass)
        .set(Field.REQUEST_HOP_LIMIT, path().hopLimit())
        .set(Field.REQUEST_ACK_TIMEOUT, TimerCodes.ackCode(options.ackTimeout()));
  }

  /** The queue pair is ready. */
  public void establish() {
    enterEstablished();
    send(addressed(Kind.READY, transaction));
  }

  @Override
  void handle(ManagerMessage message, long now) {
    heardFromPeer = true;
    if (space.isDatagram()) {
      if (message.kind() == Kind.LOOKED_UP && end(now)) {
        lookedUp(message);
      }
    } else if (message.kind() == Kind.REPLY) {
      replied(message);
    } else if (message.kind() == Kind.REJECT && !retriesWithSmallerMtu(message, now)) {
      rejected(message, now);
    }
  }

  private void replied(ManagerMessage reply) {
    if (phase == Phase.OPENING) {
      takeReply(reply);
    } else if (phase == Phase.TIME_WAIT || reply.get(Field.SENDER_ID) != peerId) {
      send(Refusal.STALE.of(reply, id));
    } else if (phase == Phase.REPLIED) {
      sendReceipt(transaction, Refusal.ANSWERS_REPLY);
    } else {
      send(addressed(Kind.READY, transaction));
    }
  }

  private void takeReply(ManagerMessage reply) {
    phase = Phase.REPLIED;
    manager.untime(this);
    peerId = reply.get(Field.SENDER_ID);
    peerNumber = reply.get(Field.REPLY_QUEUE_PAIR);
    fromPeer =
        Attributes.of(Attribute.PEER_NUMBER, peerNumber)
            .with(Attribute.SEND_SEQUENCE, reply.get(Field.REPLY_SEQUENCE))
            .with(Attribute.RNR_RETRY_COUNT, reply.get(Field.REPLY_RNR_RETRY_COUNT));
    if (sink != null) {
      sink.responded(
          new PeerOffer(
              reply.privateData(),
              reply.get(Field.REPLY_RESPONDER_RESOURCES),
              reply.get(Field.REPLY_INITIATOR_DEPTH)));
    }
  }

  private boolean retriesWithSmallerMtu(ManagerMessage rejection, long now) {
    if (phase != Phase.OPENING
        || rejection.get(Field.REJECT_REASON) != Refusal.INVALID_MTU.reason
        || mtu == ManagerMessage.mtuBytes(1)) {
      return false;
    }
    int named = ManagerMessage.mtuBytes(rejection.get(Field.REJECT_INFO_MTU));
    mtu = named > 0 && named < mtu ? named : mtu / 2;
    start(ownNumber, sharedQueue, now, patience(now));
    return true;
  }

  private void lookedUp(ManagerMessage answer) {
    int status = answer.get(Field.LOOKED_UP_STATUS);
    if (status != 0) {
      RdmaException cause = Refusal.explain(peerAddress, true, status, answer.privateData());
      fail(ConnectionEvent.Type.UNREACHABLE, cause);
    } else if (sink != null) {
      int number = answer.get(Field.LOOKED_UP_QUEUE_PAIR);
      sink.lookedUp(
          new Destination(path(), number, answer.get(Field.LOOKED_UP_QUEUE_KEY)),
          answer.privateData());
    }
  }

  @Override
  public RdmaException timeoutCause() {
    String peer = HostPort.text(peerAddress);
    // The peer's device does not confirm a look-up that waits for its program.
    return heardFromPeer || space.isDatagram()
        ? Failures.timedOut("connecting to " + peer)
        : Failures.timedOut(
            "nothing answers RoCE at " + peer,
            "check that the server runs on roce, that firewalls pass RoCE's UDP port both ways, and that no NAT is in between");
  }

  /** The peer has refused the request because NAT had changed its addresses. */
  void refusedForTranslation(ManagerMessage rejection, long now) {
    if (phase == Phase.OPENING && rejection.transaction() == transaction && end(now)) {
      String problem =
          "NAT rewrites the packets to "
              + HostPort.text(peerAddress)
              + ", and RoCE's checksum covers their addresses";
      fail(
          ConnectionEvent.Type.UNREACHABLE,
          new RdmaException(
                  RdmaException.Reason.UNREACHABLE,
                  problem,
                  "use iwarp, or a route without NAT",
                  null)
              .initStatus(Refusal.INVALID_GID.reason));
    }
  }

  void refused(Refusal why, long now) {
    if (end(now) && sink != null) {
      refuse(sink, space, peerAddress, why);
    }
  }

  @Override
  void abandon(long now) {
    if (space.isDatagram()) {
      return;
    }
    ManagerMessage rejection = addressed(Kind.REJECT, transaction);
    if (phase == Phase.REPLIED) {
      rejection.set(Field.ANSWERED, Refusal.ANSWERS_REPLY);
      rejection.set(Field.REJECT_REASON, Refusal.BY_PROGRAM.reason);
    } else {
      rejection.set(Field.ANSWERED, Refusal.ANSWERS_NOTHING);
      rejection.set(Field.REJECT_REASON, Refusal.GAVE_UP.reason);
      rejection.set(Field.REJECT_INFO_LENGTH, Long.BYTES).set(Field.REJECT_INFO_ADAPTER, adapter());
    }
    send(rejection);
  }
}
