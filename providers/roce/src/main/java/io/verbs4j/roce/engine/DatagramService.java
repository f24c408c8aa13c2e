package io.verbs4j.roce.engine;

import static io.verbs4j.roce.wire.Envelope.GLOBAL_HEADER_BYTES;

import io.verbs4j.AddressPath;
import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.roce.wire.Operation;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.Buffers;
import io.verbs4j.soft.Counters;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.spi.DriverCounter;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;

/** Unreliable datagrams (InfiniBand volume 1, 9.8.3). */
final class DatagramService extends UnacknowledgedService {
  private final PacketSink sink;
  private final Counters<Counter> counters;
  private final Packet outgoing = new Packet();
  private final MemorySegment globalHeader = MemorySegment.ofArray(new byte[GLOBAL_HEADER_BYTES]);

  DatagramService(Endpoint endpoint, PacketSink sink, Counters<Counter> counters) {
    super(endpoint);
    this.sink = sink;
    this.counters = counters;
  }

  @Override
  public void receive(Packet packet, long now) {
    WorkQueue receives = endpoint.queues().receives();
    if (packet.opcode == Operation.CONGESTION_NOTICE) {
      // Ignore a congestion notice: any host could send one, and slow the queue pair down.
      counters.count(Counter.DROPPED_STRANGER);
    } else if (Operation.service(packet.opcode) != Operation.DATAGRAM) {
      counters.count(Counter.DROPPED_NO_QUEUE_PAIR);
    } else if (packet.queueKey != endpoint.settings().queueKey()) {
      endpoint.queues().count(DriverCounter.DROPPED_NO_ACCESS);
    } else if (!endpoint.takeReceive()) {
      endpoint.queues().count(DriverCounter.DROPPED_NO_RECEIVE);
    } else if (GLOBAL_HEADER_BYTES + packet.payloadLength > receives.length(receives.oldest())) {
      endpoint.queues().count(DriverCounter.DROPPED_TOO_LONG);
    } else {
      place(packet, receives.oldest());
    }
  }

  private void place(Packet packet, int at) {
    packet.envelope().writeGlobalHeader(globalHeader, packet.wireLength());
    Buffers buffers = endpoint.receiveBuffers();
    if (!buffers.scatter(at, 0, globalHeader, 0, GLOBAL_HEADER_BYTES)
        || !buffers.scatter(
            at, GLOBAL_HEADER_BYTES, packet.payload, packet.payloadOffset, packet.payloadLength)) {
      Fault.BAD_RECEIVE.fail(endpoint);
      return;
    }
    endpoint.details().sourceQueuePairNumber = packet.sender;
    endpoint
        .queues()
        .completeReceive(
            QueuePairContext.RECEIVE,
            GLOBAL_HEADER_BYTES + packet.payloadLength,
            QueuePairContext.GLOBAL_HEADER | Reassembly.completionFlags(packet),
            packet.has(Operation.IMMEDIATE) ? packet.immediate : 0);
  }

  @Override
  int packetsInOldest() {
    return 1;
  }

  @Override
  boolean sendPart(int index, long sequenceNumber) {
    int at = sends.oldest();
    int length = sends.length(at);
    AddressPath path = endpoint.domain().path((int) sends.firstOperand(at));
    if (path == null) {
      return fail(CompletionStatus.LOCAL_OPERATION_ERROR, "its address handle has been closed");
    }
    int mtu = sink.mtu(path);
    if (mtu == 0) {
      return fail(CompletionStatus.LOCAL_OPERATION_ERROR, "the device has no address for " + path);
    }
    if (length > mtu) {
      return fail(CompletionStatus.LOCAL_LENGTH_ERROR, "the MTU of its path is " + mtu);
    }
    boolean immediate = sends.opcode(at) == Opcodes.SEND_WITH_IMMEDIATE;
    outgoing.start(
        Operation.DATAGRAM | Operation.part(Operation.SEND_FIRST, true, true, immediate),
        (int) sends.secondOperand(at) & Packet.MASK_24,
        sequenceNumber);
    outgoing.solicited = (sends.flags(at) & PostFlags.SOLICITED) != 0;
    // A key with its top bit set stands for the sender's own.
    outgoing.queueKey =
        sends.remoteKey(at) < 0 ? endpoint.settings().queueKey() : sends.remoteKey(at);
    outgoing.sender = endpoint.number();
    outgoing.immediate = sends.immediate(at);
    outgoing.payloadLength = length;
    sink.begin(path, outgoing);
    if (!endpoint
        .sendBuffers()
        .gather(sends.finished(), 0, outgoing.payload, outgoing.payloadOffset, length)) {
      return fail(CompletionStatus.LOCAL_PROTECTION_ERROR, PacketPath.BUFFER_GONE);
    }
    sink.commit();
    return true;
  }

  private boolean fail(CompletionStatus status, String problem) {
    endpoint.failSend(status, problem);
    return false;
  }
}
