package io.verbs4j.roce.engine;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.Attribute;
import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairState;
import io.verbs4j.roce.wire.Operation;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.roce.wire.Syndrome;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.spi.DriverCounter;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.TimerCodes;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;

/**
 * The sending half of a reliable connection (InfiniBand volume 1, 9.7). Sequence numbers are kept
 * in 64 bits, so they wrap only on the wire. A request's first one is its note in the send queue.
 *
 * <p>After a loss it resends one packet. A peer that kept the later ones then acknowledges past it;
 * from any other the answer stops right there, and it goes back and resends them all.
 *
 * <p>It asks for a long read in pieces, so that the window covers the responses as well.
 */
final class Requester {
  private static final int LONGEST_PIECE = Pacer.BURST;
  private static final int PACKETS_PER_TURN = 256;
  private static final int SILENCES_TO_RESTART = 4;
  private static final long NONE = Long.MIN_VALUE;

  private final PacketPath packetPath;
  private final Endpoint endpoint;
  private final WorkQueue sends;
  private final CongestionWindow window;
  private final Fetches fetches = new Fetches();
  private final ResendTimer timer;
  private final AckRequests ackRequests;
  private final MemorySegment atomicResult = MemorySegment.ofArray(new long[1]);

  // Sequence numbers: the first unanswered, the next to send, the first never sent.
  private long oldest;
  private long next;
  private long highest;
  // The request that the sequence number "next" belongs to, and the first request that has no
  // sequence numbers yet.
  private long sending;
  private long started;

  private int unansweredWhenTimed;
  private boolean hasMore;
  private boolean stopped;

  private boolean repairDue;
  // Where an acknowledgement stops if the packet after the repaired one is missing too.
  private long repairEnd = NONE;
  private long lastLoss = NONE;

  private int rnrRetries;
  private int rnrRetriesSpent;
  private boolean pausing;
  private long pauseEnd;

  Requester(PacketPath packetPath) {
    this.packetPath = packetPath;
    endpoint = packetPath.endpoint();
    sends = endpoint.queues().sends();
    window = new CongestionWindow(packetPath.mtu);
    ackRequests = new AckRequests(sends.depth());
    oldest = packetPath.attributes().get(Attribute.SEND_SEQUENCE);
    // The salt is not the queue pair's number, which a simulation cannot repeat.
    timer = new ResendTimer(oldest + packetPath.attributes().get(Attribute.PATH).hashCode());
    next = oldest;
    highest = oldest;
    sending = sends.finished();
    started = sending;
  }

  void reconfigure() {
    timer.reconfigure(packetPath.attributes());
    fetches.allow(endpoint.settings().initiatorDepth());
    rnrRetries = packetPath.attributes().get(Attribute.RNR_RETRY_COUNT);
  }

  void stop() {
    stopped = true;
  }

  void congested() {
    window.congested(oldest, highest);
  }

  /** Sends an empty write that the peer takes for a duplicate, and so only acknowledges. */
  void sendKeepalive() {
    Packet packet = packetPath.start(Operation.WRITE_ONLY, oldest - 1);
    packet.wantsAck = true;
    packet.address = 0;
    packet.key = 0;
    packet.length = 0;
    packetPath.send();
  }

  long delay(long now) {
    if (pausing) {
      return Math.max(0, pauseEnd - now);
    }
    return hasMore ? 0 : oldest < highest ? timer.delay(now) : Service.IDLE;
  }

  boolean transmit(long now) {
    if (pausing) {
      if (now - pauseEnd < 0) {
        return false;
      }
      pausing = false;
      timer.restart(now);
    } else if (oldest < highest) {
      checkTimer(now);
    }
    boolean repaired = repairDue && !stopped && repair();
    int sent = 0;
    while (sent < PACKETS_PER_TURN && !stopped && sendNext(now)) {
      sent++;
    }
    hasMore = sent == PACKETS_PER_TURN;
    if (!stopped && started == sends.finished()) {
      endpoint.noteDrained();
    }
    return repaired || sent > 0;
  }

  private void checkTimer(long now) {
    ResendTimer.Expiry expiry = timer.expire(now);
    if (expiry == ResendTimer.Expiry.NONE) {
      return;
    }
    packetPath.count(Counter.TIMEOUTS);
    if (expiry == ResendTimer.Expiry.GIVE_UP) {
      endpoint.failSend(CompletionStatus.RETRY_EXCEEDED, "the peer did not answer");
      return;
    }
    if (timer.silences() == SILENCES_TO_RESTART) {
      window.restart();
    }
    if (isOldestAFetch()) {
      goBack();
    } else {
      scheduleRepair();
    }
  }

  private boolean repair() {
    repairDue = false;
    endpoint.queues().count(DriverCounter.RETRANSMISSIONS);
    int index = (int) (oldest - sends.note(sends.oldest()));
    return packetPath.sendPart(sends.finished(), index, oldest, true) || failBuffers();
  }

  private boolean sendNext(long now) {
    if (sending == started) {
      if (!mayStartNext()) {
        return false;
      }
      if (LocalRequests.includes(sends.opcode(sends.at(sending)))) {
        return runLocal();
      }
      sends.setNote(sends.at(started++), next);
    }
    int at = sends.at(sending);
    int index = (int) (next - sends.note(at));
    int left = packetPath.packetsFor(sends.length(at)) - index;
    int span = sends.opcode(at) == Opcodes.READ ? pieceOf(left) : 1;
    // Until the peer has a receive again, it would throw away all but the first packet.
    long room = (rnrRetriesSpent > 0 ? 1 : window.size()) - (next - oldest) - span;
    if (room < 0 && next != oldest) {
      window.noteFilled();
      return false;
    }
    boolean fetch = Opcodes.fetches(sends.opcode(at));
    boolean last = span == left;
    boolean answered = fetch || room <= 0 || asksForAck(last, now);
    if (!(fetch ? sendFetch(at, index, span) : sendPart(index, answered))) {
      return false;
    }
    ackRequests.sent(answered, last);
    noteSent(span, answered, now);
    sending += last ? 1 : 0;
    return true;
  }

  private boolean asksForAck(boolean last, long now) {
    return last
        ? next < highest || ackRequests.isDueAtEnd(window, now)
        : ackRequests.isDueWithin(window.size());
  }

  // A piece that is requested again must end where it did before, or the peer would not recognise
  // it.
  private int pieceOf(int packetsLeft) {
    return next < highest
        ? (int) (fetches.endAfter(next) - next)
        : Math.min(packetsLeft, Math.clamp(window.size() / 4, 1, LONGEST_PIECE));
  }

  private boolean mayStartNext() {
    return sending < sends.posted()
        && endpoint.queues().state() == QueuePairState.READY_TO_SEND
        && (fetches.size() == 0 || (sends.flags(sends.at(sending)) & PostFlags.FENCE) == 0);
  }

  // A local request runs only when it is the oldest, so that it has no effect if an earlier request
  // fails.
  private boolean runLocal() {
    if (sending != sends.finished() || !LocalRequests.runOldest(endpoint)) {
      return false;
    }
    started = ++sending;
    return true;
  }

  private boolean sendPart(int index, boolean wantsAck) {
    return packetPath.sendPart(sending, index, next, wantsAck)
        || (sending == sends.finished() && failBuffers());
  }

  private boolean sendFetch(int at, int index, int span) {
    if (next == highest) {
      if (fetches.size() >= endpoint.settings().initiatorDepth()) {
        if (fetches.size() == 0 && sending == sends.finished()) {
          endpoint.failSend(CompletionStatus.LOCAL_OPERATION_ERROR, "its initiator depth is 0");
        }
        return false;
      }
      fetches.add(next + span);
    }
    int opcode = sends.opcode(at);
    boolean swap = opcode == Opcodes.COMPARE_AND_SWAP;
    int atomic = swap ? Operation.COMPARE_AND_SWAP : Operation.FETCH_AND_ADD;
    Packet packet =
        packetPath.start(opcode == Opcodes.READ ? Operation.READ_REQUEST : atomic, next);
    int offset = index * packetPath.mtu;
    packet.wantsAck = true;
    packet.address = sends.remoteAddress(at) + offset;
    packet.key = sends.remoteKey(at);
    packet.length = Math.min(sends.length(at) - offset, span * packetPath.mtu);
    packet.operand = swap ? sends.secondOperand(at) : sends.firstOperand(at);
    packet.compare = swap ? sends.firstOperand(at) : 0;
    packetPath.send();
    return true;
  }

  private void noteSent(int span, boolean answered, long now) {
    if (next < highest) {
      endpoint.queues().count(DriverCounter.RETRANSMISSIONS);
    } else {
      if (oldest == highest) {
        timer.restart(now);
      }
      highest += span;
      if (answered && timer.sent(next, now)) {
        unansweredWhenTimed = (int) (next + 1 - oldest);
      }
    }
    next += span;
  }

  private boolean failBuffers() {
    endpoint.failSend(CompletionStatus.LOCAL_PROTECTION_ERROR, PacketPath.BUFFER_GONE);
    return false;
  }

  /** Takes an acknowledgement or a response. */
  void receive(Packet packet, long now) {
    long sequence = oldest + Packet.distance(oldest, packet.sequence);
    if (sequence < oldest || sequence >= highest) {
      return;
    }
    ackRequests.setPeerVolunteers(packet.envelope().isFromASocket());
    boolean bare = packet.opcode == Operation.ACKNOWLEDGE;
    boolean positive = bare && Syndrome.isAck(packet.syndrome);
    if (!acknowledge(positive ? sequence + 1 : sequence, now)) {
      lost(now); // The peer is past a read or an atomic whose response has not come.
    } else if (!bare) {
      takeResponse(packet, now);
    } else if (Syndrome.isNotReady(packet.syndrome)) {
      pause(Syndrome.pauseCode(packet.syndrome), now);
    } else if (positive ? oldest == repairEnd : packet.syndrome == Syndrome.SEQUENCE_ERROR) {
      lost(now);
    } else if (!positive) {
      refused(packet.syndrome);
    }
  }

  /** Completes sends and writes up to a sequence number; false if a fetch is in the way. */
  private boolean acknowledge(long upTo, long now) {
    while (oldest < upTo && !isOldestAFetch()) {
      advance(Math.min(upTo, endOfOldest()), now);
    }
    return oldest == upTo;
  }

  private void advance(long upTo, long now) {
    window.answered((int) (upTo - oldest), upTo);
    long trip = timer.answered(upTo, now);
    if (trip > 0) {
      window.measured(unansweredWhenTimed, trip);
    }
    oldest = upTo;
    repairDue = false;
    pausing = false;
    rnrRetriesSpent = 0;
    if (oldest == endOfOldest()) {
      endpoint.queues().completeSend();
    }
    if (next <= oldest) {
      rewind();
    }
    if (oldest == highest) {
      ackRequests.allAnswered();
    }
    if (sends.isEmpty()) {
      window.noteIdle();
    }
  }

  private void takeResponse(Packet packet, long now) {
    int at = sends.oldest();
    int index = (int) (oldest - sends.note(at));
    boolean read = sends.opcode(at) == Opcodes.READ;
    if (!isOldestAFetch()
        || read != packet.has(Operation.PAYLOAD)
        || (read && packet.payloadLength != packetPath.partLength(sends.length(at), index))
        || (packet.has(Operation.ACK_HEADER) && !Syndrome.isAck(packet.syndrome))) {
      endpoint.failSend(CompletionStatus.BAD_RESPONSE, "the response does not fit the request");
    } else if (!(read ? placeData(at, index, packet) : placeResult(at, packet.operand))) {
      failBuffers();
    } else {
      fetches.answered(oldest + 1);
      advance(oldest + 1, now);
    }
  }

  private boolean placeData(int at, int index, Packet packet) {
    return (index != 0 || endpoint.sendBuffers().areUsable(at, true))
        && endpoint
            .sendBuffers()
            .scatter(
                at,
                index * packetPath.mtu,
                packet.payload,
                packet.payloadOffset,
                packet.payloadLength);
  }

  private boolean placeResult(int at, long value) {
    atomicResult.set(JAVA_LONG, 0, value);
    return endpoint.sendBuffers().scatter(at, 0, atomicResult, 0, Long.BYTES);
  }

  /** Handles the loss of the oldest packet, or of its response. */
  private void lost(long now) {
    if (lastLoss == oldest || next == oldest) {
      return;
    }
    lastLoss = oldest;
    timer.repairing(now);
    if (oldest == repairEnd || isOldestAFetch()) {
      goBack();
    } else {
      window.lostOne(oldest);
      scheduleRepair();
    }
  }

  private void scheduleRepair() {
    repairDue = next > oldest;
    repairEnd = next > oldest + 1 ? oldest + 1 : NONE;
  }

  private void goBack() {
    window.congested(oldest, highest);
    rewind();
  }

  private void rewind() {
    next = oldest;
    sending = sends.finished();
    repairDue = false;
    repairEnd = NONE;
  }

  private void pause(int code, long now) {
    if (pausing) {
      return;
    }
    if (rnrRetries != Attribute.UNLIMITED_RNR_RETRIES && rnrRetriesSpent >= rnrRetries) {
      endpoint.failSend(CompletionStatus.RNR_RETRY_EXCEEDED, "the peer posted no receive");
      return;
    }
    packetPath.count(Counter.RNR_PAUSES);
    rnrRetriesSpent = Math.min(Attribute.UNLIMITED_RNR_RETRIES, rnrRetriesSpent + 1);
    pausing = true;
    pauseEnd = now + TimerCodes.rnrNanos(code);
    timer.stopTiming();
    rewind();
  }

  private void refused(int syndrome) {
    switch (syndrome) {
      case Syndrome.INVALID_REQUEST ->
          endpoint.failSend(
              CompletionStatus.REMOTE_INVALID_REQUEST,
              "the request was too long for the peer's receive, misaligned or not enabled there");
      case Syndrome.ACCESS_ERROR ->
          endpoint.failSend(
              CompletionStatus.REMOTE_ACCESS_ERROR, "the peer refused the key, range or right");
      case Syndrome.OPERATION_ERROR ->
          endpoint.failSend(CompletionStatus.REMOTE_OPERATION_ERROR, "the peer's receive failed");
      default ->
          endpoint.failSend(CompletionStatus.BAD_RESPONSE, "the peer sent syndrome " + syndrome);
    }
  }

  private boolean isOldestAFetch() {
    return Opcodes.fetches(sends.opcode(sends.oldest()));
  }

  private long endOfOldest() {
    int at = sends.oldest();
    return sends.note(at) + packetPath.packetsFor(sends.length(at));
  }
}
