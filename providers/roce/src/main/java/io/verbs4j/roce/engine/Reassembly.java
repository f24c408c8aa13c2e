package io.verbs4j.roce.engine;

import io.verbs4j.Access;
import io.verbs4j.roce.wire.Operation;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;
import org.jspecify.annotations.Nullable;

/** Places the packets of a peer's sends and writes, which it is given in order. */
final class Reassembly {
  private static final int REMOTE_WRITE = Access.REMOTE_WRITE.code();

  private final Endpoint endpoint;
  private final WorkQueue receives;
  private final int mtu;
  // The message under way: Operation.SEND, Operation.WRITE or 0.
  private int kind;
  private int placed;
  private int writeKey;
  private int writeLength;
  private long writeAddress;

  Reassembly(PacketPath packetPath) {
    endpoint = packetPath.endpoint();
    receives = endpoint.queues().receives();
    mtu = packetPath.mtu;
  }

  /** The flags of the receive completion that a message's last packet gives. */
  static int completionFlags(Packet last) {
    return (last.solicited ? QueuePairContext.SOLICITED : 0)
        | (last.has(Operation.IMMEDIATE) ? QueuePairContext.WITH_IMMEDIATE : 0)
        | (last.has(Operation.INVALIDATE) ? QueuePairContext.WITH_INVALIDATE : 0);
  }

  boolean isMidMessage() {
    return kind != 0;
  }

  /** Forgets the message under way. Its receive stays posted. */
  void abandon() {
    kind = 0;
  }

  /** Places a packet, or says why not. After {@link Fault#NO_RECEIVE} it may be offered again. */
  @Nullable Fault place(Packet packet) {
    boolean first = packet.has(Operation.FIRST);
    boolean last = packet.has(Operation.LAST);
    if ((first ? kind != 0 : !packet.has(kind))
        || (last ? packet.payloadLength > mtu : packet.payloadLength != mtu)) {
      return Fault.MALFORMED;
    }
    if (first) {
      placed = 0;
    }
    boolean send = packet.has(Operation.SEND);
    Fault fault = send ? placeSend(packet, first, last) : placeWrite(packet, first, last);
    if (fault == null) {
      placed += packet.payloadLength;
      kind = last ? 0 : send ? Operation.SEND : Operation.WRITE;
      if (last && (send || packet.has(Operation.IMMEDIATE))) {
        complete(packet, send ? QueuePairContext.RECEIVE : QueuePairContext.RECEIVE_WRITE);
      }
    }
    return fault;
  }

  private @Nullable Fault placeSend(Packet packet, boolean first, boolean last) {
    if (first && !endpoint.takeReceive()) {
      return Fault.NO_RECEIVE;
    }
    int at = receives.oldest();
    // A packet that is not the last has at least one more byte behind it.
    if (packet.payloadLength + (last ? 0 : 1) > receives.length(at) - placed) {
      return Fault.TOO_LONG;
    }
    if ((first && !endpoint.receiveBuffers().areUsable(at, true))
        || !endpoint
            .receiveBuffers()
            .scatter(at, placed, packet.payload, packet.payloadOffset, packet.payloadLength)) {
      return Fault.BAD_RECEIVE;
    }
    return packet.has(Operation.INVALIDATE) && !endpoint.remoteAccess().invalidate(packet.immediate)
        ? Fault.BAD_INVALIDATION
        : null;
  }

  private @Nullable Fault placeWrite(Packet packet, boolean first, boolean last) {
    if (first) {
      if ((endpoint.settings().servedRights() & REMOTE_WRITE) == 0) {
        return Fault.NOT_SERVED;
      }
      writeKey = packet.key;
      writeAddress = packet.address;
      writeLength = packet.length;
    }
    int left = writeLength - placed;
    if (last ? packet.payloadLength != left : packet.payloadLength >= left) {
      return Fault.MALFORMED;
    }
    boolean immediate = packet.has(Operation.IMMEDIATE);
    if (immediate && !endpoint.takeReceive()) {
      return Fault.NO_RECEIVE;
    }
    boolean stored =
        (!first
                || last
                || endpoint.remoteAccess().allows(writeKey, writeAddress, left, REMOTE_WRITE))
            && endpoint
                .remoteAccess()
                .write(
                    writeKey,
                    writeAddress + placed,
                    packet.payload,
                    packet.payloadOffset,
                    packet.payloadLength);
    return stored ? null : immediate ? Fault.NO_ACCESS_WITH_IMMEDIATE : Fault.NO_ACCESS;
  }

  private void complete(Packet last, int opcode) {
    int immediate = last.has(Operation.IMMEDIATE | Operation.INVALIDATE) ? last.immediate : 0;
    endpoint.queues().completeReceive(opcode, placed, completionFlags(last), immediate);
  }
}
