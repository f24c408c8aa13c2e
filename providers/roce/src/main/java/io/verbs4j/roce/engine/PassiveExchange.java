package io.verbs4j.roce.engine;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.roce.wire.Field;
import io.verbs4j.roce.wire.ManagerMessage;
import io.verbs4j.roce.wire.ManagerMessage.Kind;
import io.verbs4j.soft.SoftRoute;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.support.HostPort;
import org.jspecify.annotations.Nullable;

/** The passive end of an exchange, which has received a request or a look-up. */
public final class PassiveExchange extends Exchange {
  /** The 4 ms that an acknowledgement may be held for, as a timer code. */
  private static final int ACK_DELAY = 10;

  /** Outlasts several repeats of a look-up, which come seconds apart. */
  private static final long LOOK_UP_MEMORY_NANOS = 30_000_000_000L;

  private final ManagerMessage request;
  private final boolean lookUp;
  // What a repeated request gets, once the program has decided.
  private @Nullable ManagerMessage decision;
  private Runnable onEstablished = () -> {};

  PassiveExchange(Manager manager, AddressedMessage arrived) {
    super(
        manager,
        new SoftRoute(
            arrived.destination(),
            arrived.source(),
            arrived.to(),
            arrived.from(),
            manager.mtu(arrived.to())));
    request = arrived.message();
    lookUp = request.kind() == Kind.LOOK_UP;
    peerId = request.get(Field.SENDER_ID);
    if (!lookUp) {
      peerNumber = request.get(Field.REQUEST_QUEUE_PAIR);
      mtu = ManagerMessage.mtuBytes(request.get(Field.REQUEST_MTU));
      trafficClass = request.get(Field.REQUEST_TRAFFIC_CLASS);
      fromPeer =
          Attributes.of(Attribute.PEER_NUMBER, peerNumber)
              .with(Attribute.SEND_SEQUENCE, request.get(Field.REQUEST_SEQUENCE))
              .with(Attribute.RETRY_COUNT, request.get(Field.REQUEST_RETRY_COUNT))
              .with(Attribute.RNR_RETRY_COUNT, request.get(Field.REQUEST_RNR_RETRY_COUNT));
    }
    manager.name(this);
  }

  public PeerOffer offer() {
    return lookUp
        ? new PeerOffer(request.privateData(), 0, 0)
        : new PeerOffer(
            request.privateData(),
            request.get(Field.REQUEST_RESPONDER_RESOURCES),
            request.get(Field.REQUEST_INITIATOR_DEPTH));
  }

  /** Says where to report. With null, the request is refused for want of room. */
  public void reportTo(@Nullable ConnectionSink to) {
    sink = to;
  }

  /** Sets an action that runs when the peer confirms, before the program hears of it. */
  public void whenEstablished(Runnable action) {
    onEstablished = action;
  }

  /** Accepts a look-up. */
  public void accept(int queuePair, int queueKey, byte[] privateData, long now) {
    decide(
        ManagerMessage.of(Kind.LOOKED_UP, request.transaction())
            .set(Field.SENDER_ID, peerId)
            .set(Field.LOOKED_UP_QUEUE_PAIR, queuePair)
            .set(Field.LOOKED_UP_SERVICE, request.getLong(Field.SERVICE))
            .set(Field.LOOKED_UP_QUEUE_KEY, queueKey)
            .setPrivateData(privateData),
        now);
  }

  /** Accepts a request. */
  public void accept(
      int queuePair, boolean sharedQueue, ConnectionOptions options, long now, long patience) {
    ownNumber = queuePair;
    phase = Phase.REPLIED;
    decision =
        addressed(Kind.REPLY, request.transaction())
            .set(Field.REPLY_QUEUE_PAIR, queuePair)
            .set(Field.REPLY_SEQUENCE, receiveSequence)
            .set(Field.REPLY_RESPONDER_RESOURCES, options.responderResources())
            .set(Field.REPLY_INITIATOR_DEPTH, options.initiatorDepth())
            .set(Field.REPLY_ACK_DELAY, ACK_DELAY)
            .set(Field.REPLY_RNR_RETRY_COUNT, options.rnrRetryCount())
            .set(Field.REPLY_SHARED_QUEUE, sharedQueue ? 1 : 0)
            .set(Field.REPLY_ADAPTER, adapter())
            .setPrivateData(options.privateData());
    repeat(decision, now, patience);
  }

  public void reject(byte[] privateData, long now) {
    decide(Refusal.BY_PROGRAM.of(request, id).setPrivateData(privateData), now);
  }

  private void decide(ManagerMessage last, long now) {
    decision = last;
    send(last);
    end(now);
  }

  @Override
  void handle(ManagerMessage message, long now) {
    if (message.get(Field.SENDER_ID) != peerId) {
      return;
    }
    if (message.kind() == request.kind()) {
      answerAgain();
    } else if (message.kind() == Kind.READY) {
      confirmed();
    } else if (message.kind() == Kind.REJECT && !lookUp) {
      rejected(message, now);
    }
  }

  private void answerAgain() {
    if (phase == Phase.OPENING && !lookUp) {
      sendReceipt(request.transaction(), Refusal.ANSWERS_REQUEST);
    } else if (phase == Phase.TIME_WAIT && (decision == null || decision.kind() == Kind.REPLY)) {
      if (!lookUp) {
        send(Refusal.STALE.of(request, id));
      }
    } else if (decision != null && (phase == Phase.REPLIED || phase == Phase.TIME_WAIT)) {
      send(decision);
    }
  }

  private void confirmed() {
    if (phase == Phase.REPLIED) {
      enterEstablished();
      onEstablished.run();
      if (sink != null) {
        sink.established();
      }
    }
  }

  // Only a peer that was established disconnects, so its confirmation was lost.
  @Override
  void disconnectedByPeer(long now) {
    confirmed();
    super.disconnectedByPeer(now);
  }

  @Override
  public RdmaException timeoutCause() {
    return Failures.timedOut("accepting " + HostPort.text(peerAddress));
  }

  @Override
  long timeWait() {
    return lookUp ? LOOK_UP_MEMORY_NANOS : super.timeWait();
  }

  @Override
  void abandon(long now) {
    decision = Refusal.BY_PROGRAM.of(request, id);
    send(decision);
  }
}
