package io.verbs4j.roce.engine;

import io.verbs4j.CompletionStatus;
import io.verbs4j.roce.wire.Operation;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.spi.DriverCounter;

/** An unreliable connection (InfiniBand volume 1, 9.8.2): a message with a gap is dropped whole. */
final class UnreliableService extends UnacknowledgedService {
  private final PacketPath packetPath;
  private final Reassembly reassembly;
  private int expected;

  UnreliableService(PacketPath packetPath) {
    super(packetPath.endpoint());
    this.packetPath = packetPath;
    reassembly = new Reassembly(packetPath);
  }

  @Override
  public void reconfigure() {
    super.reconfigure();
    packetPath.reconfigure();
  }

  @Override
  public void receive(Packet packet, long now) {
    if (!packetPath.admits(packet)) {
      return;
    }
    if (packet.opcode == Operation.CONGESTION_NOTICE) {
      packetPath.count(Counter.CONGESTION_NOTICES_RECEIVED);
      pacer.slowDown();
      return;
    }
    endpoint.noteArrival();
    if (packet.has(Operation.FIRST) || Packet.distance(expected, packet.sequence) != 0) {
      reassembly.abandon();
    }
    expected = packet.sequence + 1;
    Fault fault = reassembly.place(packet);
    if (fault == null) {
      return;
    }
    reassembly.abandon();
    switch (fault) {
      case BAD_RECEIVE -> fault.fail(endpoint);
      case MALFORMED -> packetPath.count(Counter.DROPPED_INCOMPLETE);
      case NO_RECEIVE -> endpoint.queues().count(DriverCounter.DROPPED_NO_RECEIVE);
      case TOO_LONG -> endpoint.queues().count(DriverCounter.DROPPED_TOO_LONG);
      default -> endpoint.queues().count(DriverCounter.DROPPED_NO_ACCESS);
    }
  }

  @Override
  int packetsInOldest() {
    return packetPath.packetsFor(sends.length(sends.oldest()));
  }

  @Override
  boolean sendPart(int index, long sequenceNumber) {
    boolean sent = packetPath.sendPart(sends.finished(), index, sequenceNumber, false);
    if (!sent) {
      endpoint.failSend(CompletionStatus.LOCAL_PROTECTION_ERROR, PacketPath.BUFFER_GONE);
    }
    return sent;
  }
}
