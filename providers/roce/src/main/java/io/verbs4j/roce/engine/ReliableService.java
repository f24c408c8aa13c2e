package io.verbs4j.roce.engine;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.verbs4j.QueuePairState;
import io.verbs4j.roce.wire.Envelope;
import io.verbs4j.roce.wire.Operation;
import io.verbs4j.roce.wire.Packet;
import org.jspecify.annotations.Nullable;

/** A reliable connection: a responder, a requester once it is ready to send, and congestion. */
public final class ReliableService implements Service {
  private static final int NOTICE_PAYLOAD = 16;
  private static final long NANOS_BETWEEN_NOTICES = 50_000;

  private final PacketPath packetPath;
  private final Responder responder;
  private @Nullable Requester requester;
  private boolean heard;
  private boolean stopped;
  private boolean hasNoticed;
  private long lastNotice;

  ReliableService(PacketPath packetPath, PacketPool earlyPackets) {
    this.packetPath = packetPath;
    responder = new Responder(packetPath, earlyPackets);
  }

  /** Asks the peer for a sign of life, and tells whether there was one since the last call. */
  public boolean keepAlive() {
    if (requester == null) {
      return true; // It cannot ask until it is ready to send, so silence shows nothing.
    }
    requester.sendKeepalive();
    boolean wasHeard = heard;
    heard = false;
    return wasHeard;
  }

  @Override
  public void reconfigure() {
    packetPath.reconfigure();
    responder.reconfigure();
    if (requester == null
        && packetPath.endpoint().queues().state() == QueuePairState.READY_TO_SEND) {
      requester = new Requester(packetPath);
    }
    if (requester != null) {
      requester.reconfigure();
    }
  }

  @Override
  public void receive(Packet packet, long now) {
    if (!packetPath.admits(packet)) {
      return;
    }
    heard = true;
    if (packet.opcode == Operation.CONGESTION_NOTICE) {
      slowDown();
      return;
    }
    int marking = packet.envelope().congestionBits();
    if (marking == Envelope.CONGESTION_EXPERIENCED) {
      sendNotice(now);
      // A marked response counts as this end's congestion, since this end's window lets responses
      // into the network.
      if (requester != null && packet.has(Operation.RESPONSE) && packet.has(Operation.PAYLOAD)) {
        requester.congested();
      }
    }
    if (!packet.has(Operation.RESPONSE)) {
      responder.receive(packet, now);
    } else if (requester != null) {
      requester.receive(packet, now);
    }
  }

  // Requests go first, so that the short acknowledgement can end their run of datagrams.
  @Override
  public boolean transmit(long now, boolean mayWait) {
    boolean sent = requester != null && requester.transmit(now);
    return stopped || responder.transmit(now, mayWait && !sent) || sent;
  }

  @Override
  public void hurry() {
    responder.hurry();
  }

  @Override
  public long delay(long now) {
    return Math.min(responder.delay(now), requester == null ? IDLE : requester.delay(now));
  }

  @Override
  public void stop() {
    stopped = true;
    responder.stop();
    if (requester != null) {
      requester.stop();
    }
  }

  private void slowDown() {
    packetPath.count(Counter.CONGESTION_NOTICES_RECEIVED);
    responder.congested();
    if (requester != null) {
      requester.congested();
    }
  }

  private void sendNotice(long now) {
    if (hasNoticed && now - lastNotice < NANOS_BETWEEN_NOTICES) {
      return;
    }
    hasNoticed = true;
    lastNotice = now;
    packetPath.count(Counter.CONGESTION_NOTICES_SENT);
    Packet notice = packetPath.start(Operation.CONGESTION_NOTICE, 0);
    notice.payloadLength = NOTICE_PAYLOAD;
    packetPath.begin();
    for (int at = 0; at < NOTICE_PAYLOAD; at += Long.BYTES) {
      notice.payload.set(JAVA_LONG_UNALIGNED, notice.payloadOffset + at, 0);
    }
    packetPath.commit();
  }
}
