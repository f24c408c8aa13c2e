package io.verbs4j.roce.engine;

import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairType;
import io.verbs4j.roce.wire.Envelope;
import io.verbs4j.roce.wire.Operation;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.Counters;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.WorkQueue;
import java.util.Objects;

/** The packet path between a connected queue pair and its one peer. */
final class PacketPath {
  static final String BUFFER_GONE = "a buffer is no longer registered";

  final int mtu;
  private final Counters<Counter> counters;
  private final Endpoint endpoint;
  private final PacketSink sink;
  private final WorkQueue sends;
  private final Packet packet = new Packet();
  private final int service;
  private final int peerNumber;
  private AddressPath path;

  PacketPath(Endpoint endpoint, PacketSink sink, Counters<Counter> counters) {
    this.endpoint = endpoint;
    this.sink = sink;
    this.counters = counters;
    sends = endpoint.queues().sends();
    boolean reliable = endpoint.queues().type() == QueuePairType.RELIABLE_CONNECTED;
    service = reliable ? Operation.RELIABLE : Operation.UNRELIABLE;
    mtu = attributes().get(Attribute.PATH_MTU);
    peerNumber = attributes().get(Attribute.PEER_NUMBER);
    path = currentPath();
  }

  Attributes attributes() {
    return endpoint.settings().attributes();
  }

  void reconfigure() {
    path = currentPath();
  }

  /**
   * Whether a packet is the peer's, and suits this queue pair. If not, it is counted as dropped.
   */
  boolean admits(Packet arrived) {
    if (!arrived.envelope().isFrom(Objects.requireNonNull(path.gid()))) {
      counters.count(Counter.DROPPED_STRANGER);
      return false;
    }
    if (arrived.opcode != Operation.CONGESTION_NOTICE
        && Operation.service(arrived.opcode) != service) {
      counters.count(Counter.DROPPED_NO_QUEUE_PAIR);
      return false;
    }
    return true;
  }

  /** How many packets, and so sequence numbers, a message takes. */
  int packetsFor(int length) {
    return Math.max(1, ((length - 1) >> Integer.numberOfTrailingZeros(mtu)) + 1);
  }

  /** The bytes in one packet of a message. */
  int partLength(int length, int index) {
    return Math.min(mtu, length - index * mtu);
  }

  /** Starts the next packet, for the caller to fill in. */
  Packet start(int operation, long sequence) {
    packet.start(service | operation, peerNumber, sequence);
    return packet;
  }

  /** Makes room for the payload of the started packet. */
  void begin() {
    sink.begin(path, packet);
  }

  void commit() {
    sink.commit();
  }

  /** Sends the started packet, which has no payload. */
  void send() {
    begin();
    commit();
  }

  /** Sends one packet of a send or a write. Returns false on a protection error. */
  boolean sendPart(long request, int index, long sequence, boolean wantsAck) {
    int at = sends.at(request);
    int opcode = sends.opcode(at);
    int length = sends.length(at);
    boolean last = length - index * mtu <= mtu;
    // The peer must see nothing of a request whose later buffers are gone.
    if (index == 0 && !last && !endpoint.sendBuffers().areUsable(at, false)) {
      return false;
    }
    start(operation(opcode, index == 0, last), sequence);
    packet.wantsAck = wantsAck;
    packet.solicited =
        last && opcode != Opcodes.WRITE && (sends.flags(at) & PostFlags.SOLICITED) != 0;
    packet.address = sends.remoteAddress(at);
    packet.key = sends.remoteKey(at);
    packet.length = length;
    packet.immediate = opcode == Opcodes.SEND_WITH_INVALIDATE ? packet.key : sends.immediate(at);
    packet.payloadLength = partLength(length, index);
    begin();
    if (!endpoint
        .sendBuffers()
        .gather(request, index * mtu, packet.payload, packet.payloadOffset, packet.payloadLength)) {
      return false;
    }
    commit();
    return true;
  }

  void count(Counter counter) {
    counters.count(counter);
  }

  Endpoint endpoint() {
    return endpoint;
  }

  private static int operation(int opcode, boolean first, boolean last) {
    if (last && opcode == Opcodes.SEND_WITH_INVALIDATE) {
      return first ? Operation.SEND_ONLY_INVALIDATE : Operation.SEND_LAST_INVALIDATE;
    }
    return Operation.part(
        Opcodes.isSend(opcode) ? Operation.SEND_FIRST : Operation.WRITE_FIRST,
        first,
        last,
        opcode == Opcodes.SEND_WITH_IMMEDIATE || opcode == Opcodes.WRITE_WITH_IMMEDIATE);
  }

  // Only the reliable service reacts to a router's ECN mark, so only its packets are ECN-capable.
  private AddressPath currentPath() {
    AddressPath set = attributes().get(Attribute.PATH);
    int marking = service == Operation.RELIABLE ? Envelope.CONGESTION_CAPABLE : 0;
    return set.withTrafficClass((set.trafficClass() & ~Envelope.CONGESTION_EXPERIENCED) | marking);
  }
}
