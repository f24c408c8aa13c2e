package io.verbs4j.roce.engine;

import io.verbs4j.Access;
import io.verbs4j.Attribute;
import io.verbs4j.roce.wire.Operation;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.roce.wire.Syndrome;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.RemoteAccess;
import io.verbs4j.spi.DriverCounter;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.TimerCodes;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The receiving half of a reliable connection (InfiniBand volume 1, 9.7). It runs requests as they
 * arrive and answers in {@link #transmit}, so one acknowledgement covers a whole batch. None
 * overtakes a response, since the requester would take that for a loss.
 */
final class Responder {
  private static final int REMOTE_READ = Access.REMOTE_READ.code();
  private static final int REMOTE_ATOMIC = Access.REMOTE_ATOMIC.code();
  private static final int MOST_PACKETS_HELD = 4;
  private static final int HALF_THE_NUMBERS = 1 << 23;

  private final PacketPath packetPath;
  private final Endpoint endpoint;
  private final Reassembly reassembly;
  private final EarlyPackets early;
  private final Responses responses;
  private final Resends resends = new Resends();
  private final long[] atomicSequences;
  private final long[] atomicResults;
  private int atomicsRun;
  private int pauseCode;

  private long expected;
  // Acknowledgements name a send or a write. Linux fails a read whose number is in one.
  private long lastPlaced;
  private int messages;
  private int unacknowledged;
  private boolean ackDue;
  private boolean ackMayWait;

  // Set when a whole message has come that asked for no acknowledgement; it gets one at
  // volunteerAt.
  private boolean volunteers;
  private long volunteerAt;
  // Why the expected packet has not run, if the requester is yet to be told.
  private @Nullable Fault fault;
  private boolean gapDue;
  private boolean gapKnown;

  Responder(PacketPath packetPath, PacketPool pool) {
    this.packetPath = packetPath;
    endpoint = packetPath.endpoint();
    reassembly = new Reassembly(packetPath);
    early = new EarlyPackets(pool);
    int resources = packetPath.attributes().get(Attribute.RESPONDER_RESOURCES);
    responses = new Responses(packetPath, resources);
    atomicSequences = new long[Math.max(1, resources)];
    atomicResults = new long[atomicSequences.length];
    Arrays.fill(atomicSequences, Long.MIN_VALUE);
    expected = packetPath.attributes().get(Attribute.RECEIVE_SEQUENCE);
    lastPlaced = expected - 1;
  }

  void reconfigure() {
    pauseCode = TimerCodes.rnrCode(packetPath.attributes().get(Attribute.RNR_TIMER));
  }

  void congested() {
    responses.slowDown();
  }

  void stop() {
    early.clear();
    boolean owesAck = ackDue || volunteers || resends.isUnderWay();
    resends.end();
    if (owesAck && responses.isEmpty()) {
      sendAck();
    }
  }

  long delay(long now) {
    long delay = Math.min(responses.delay(now), resends.delay(now));
    return volunteers ? Math.clamp(volunteerAt - now, 0, delay) : delay;
  }

  void hurry() {
    ackDue |= volunteers;
    volunteers = false;
  }

  void receive(Packet packet, long now) {
    if (fault != null && fault != Fault.NO_RECEIVE) {
      return;
    }
    long sequence = expected + Packet.distance(expected, packet.sequence);
    if (sequence < expected) {
      packetPath.count(Counter.DUPLICATES_RECEIVED);
      repeat(packet, sequence);
    } else if (sequence > expected) {
      packetPath.count(Counter.OUT_OF_ORDER_RECEIVED);
      early.keep(packet, sequence, expected);
      gapDue |= !gapKnown;
      gapKnown = true;
    } else {
      endpoint.noteArrival();
      resends.end();
      if (!run(packet)) {
        return;
      }
      if (!early.isEmpty()) {
        early.remove(sequence);
        runEarlyPackets();
        resends.took(sequence, packet.wantsAck);
        ackDue &= packet.wantsAck;
      } else if (!packet.wantsAck && packet.has(Operation.LAST) && packet.has(Operation.PAYLOAD)) {
        volunteers = true;
        volunteerAt = now + AckRequests.QUIET_NANOS;
        unacknowledged = 0;
      }
    }
  }

  private void runEarlyPackets() {
    ackMayWait = false;
    for (Packet packet = early.peek(expected); packet != null; packet = early.peek(expected)) {
      long sequence = expected;
      boolean ran = run(packet);
      early.remove(sequence);
      if (!ran) {
        return;
      }
      ackDue = true;
      gapDue = !early.isEmpty();
      gapKnown = gapDue;
    }
  }

  /** Runs the expected packet, and tells whether the next is now expected. */
  private boolean run(Packet packet) {
    boolean places = packet.has(Operation.PAYLOAD);
    if (!places && responses.isFull()) {
      packetPath.count(Counter.DROPPED_OVERFLOW);
      return false;
    }
    fault = places ? reassembly.place(packet) : fetch(packet);
    gapDue = false;
    gapKnown = fault != null;
    if (fault != null) {
      return false;
    }
    messages += packet.has(Operation.LAST) ? 1 : 0;
    if (places) {
      lastPlaced = expected++;
      ackMayWait = ++unacknowledged <= MOST_PACKETS_HELD && (ackMayWait || !ackDue);
      ackDue |= packet.wantsAck;
    } else {
      expected +=
          packet.opcode == Operation.READ_REQUEST ? packetPath.packetsFor(packet.length) : 1;
      // The response acknowledges all that came before.
      ackDue = false;
      volunteers = false;
      unacknowledged = 0;
    }
    return true;
  }

  private @Nullable Fault fetch(Packet packet) {
    if (reassembly.isMidMessage()) {
      return Fault.MALFORMED;
    }
    if (packet.opcode != Operation.READ_REQUEST) {
      return runAtomic(packet);
    }
    Fault refusal = checkRead(packet);
    if (refusal == null) {
      responses.addRead(expected, packet, messages + 1, false);
    }
    return refusal;
  }

  private @Nullable Fault checkRead(Packet packet) {
    if ((endpoint.settings().servedRights() & REMOTE_READ) == 0) {
      return Fault.NOT_SERVED;
    }
    if (packet.length < 0) {
      return Fault.MALFORMED;
    }
    return endpoint.remoteAccess().allows(packet.key, packet.address, packet.length, REMOTE_READ)
        ? null
        : Fault.NO_ACCESS;
  }

  private @Nullable Fault runAtomic(Packet packet) {
    if ((endpoint.settings().servedRights() & REMOTE_ATOMIC) == 0) {
      return Fault.NOT_SERVED;
    }
    RemoteAccess memory = endpoint.remoteAccess();
    boolean ran =
        packet.opcode == Operation.FETCH_AND_ADD
            ? memory.atomic(Opcodes.FETCH_AND_ADD, packet.key, packet.address, packet.operand, 0)
            : memory.atomic(
                Opcodes.COMPARE_AND_SWAP,
                packet.key,
                packet.address,
                packet.compare,
                packet.operand);
    if (!ran) {
      return memory.refusal() == RemoteAccess.Refusal.MISALIGNED
          ? Fault.MISALIGNED
          : Fault.NO_ACCESS;
    }
    atomicsRun = (atomicsRun + 1) % atomicSequences.length;
    atomicSequences[atomicsRun] = expected;
    atomicResults[atomicsRun] = memory.oldValue();
    responses.addAtomic(expected, memory.oldValue(), messages + 1);
    return null;
  }

  /** Answers a duplicate. It may be long stale, so nothing in it can fail the queue pair. */
  private void repeat(Packet packet, long sequence) {
    if (packet.has(Operation.PAYLOAD)) {
      ackDue |= packet.wantsAck;
      ackMayWait = false;
      // An empty write is a keepalive probe, and no sign that the requester has gone back.
      if (packet.opcode != Operation.WRITE_ONLY || packet.payloadLength > 0) {
        resends.took(sequence, packet.wantsAck);
      }
    } else if (packet.opcode == Operation.READ_REQUEST) {
      if ((endpoint.settings().servedRights() & REMOTE_READ) != 0
          && packet.length >= 0
          && sequence + packetPath.packetsFor(packet.length) <= expected
          && makeRoomAt(sequence)) {
        responses.slowDown();
        responses.addRead(sequence, packet, messages, true);
      }
    } else {
      for (int saved = 0; saved < atomicSequences.length; saved++) {
        if (atomicSequences[saved] == sequence && makeRoomAt(sequence)) {
          responses.addAtomic(sequence, atomicResults[saved], messages);
        }
      }
    }
  }

  private boolean makeRoomAt(long sequence) {
    responses.forgetFrom(sequence);
    return !responses.isFull();
  }

  boolean transmit(long now, boolean mayWait) {
    boolean sent = responses.transmit(now);
    if (resends.takeDue(now)) {
      ackDue = true;
      ackMayWait = false;
    }
    if (volunteers && now - volunteerAt >= 0) {
      hurry();
    }
    if (responses.isBlocked()) {
      refuseRead();
    } else if (!responses.isEmpty()) {
      return sent;
    } else if (fault != null) {
      refuse(fault);
    } else if (gapDue) {
      gapDue = false;
      sendAcknowledge(Syndrome.SEQUENCE_ERROR, expected);
    } else if (ackDue && !(mayWait && ackMayWait)) {
      sendAck();
    } else {
      return sent;
    }
    return true;
  }

  private void refuseRead() {
    boolean repeating = responses.isRepeating();
    sendAcknowledge(Syndrome.ACCESS_ERROR, responses.nextSequence());
    responses.forgetFrom(Long.MIN_VALUE);
    if (!repeating) {
      Fault.NO_ACCESS.fail(endpoint);
    }
  }

  private void refuse(Fault reason) {
    fault = null;
    if (reason == Fault.NO_RECEIVE) {
      endpoint.queues().count(DriverCounter.RNR_WAITS);
      sendAcknowledge(reason.syndrome | pauseCode, expected);
    } else {
      sendAcknowledge(reason.syndrome, expected);
      reason.fail(endpoint);
    }
  }

  // Clamp the number: after very many reads, the last write's number would wrap round and look like
  // a new one.
  private void sendAck() {
    long last = Math.min(lastPlaced, resends.limit());
    sendAcknowledge(Syndrome.ACK, Math.max(last, expected - HALF_THE_NUMBERS / 2));
  }

  private void sendAcknowledge(int syndrome, long sequence) {
    ackDue = false;
    volunteers = false;
    unacknowledged = 0;
    Packet packet = packetPath.start(Operation.ACKNOWLEDGE, sequence);
    packet.syndrome = syndrome;
    packet.messages = messages;
    packetPath.send();
  }
}
