package io.verbs4j.iwarp.engine;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionStatus;
import io.verbs4j.PostFlags;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.iwarp.wire.AtomicRequest;
import io.verbs4j.iwarp.wire.AtomicResponse;
import io.verbs4j.iwarp.wire.Messages;
import io.verbs4j.iwarp.wire.Note;
import io.verbs4j.iwarp.wire.ReadRequest;
import io.verbs4j.iwarp.wire.Ready;
import io.verbs4j.iwarp.wire.Segment;
import io.verbs4j.iwarp.wire.Terminate;
import io.verbs4j.iwarp.wire.TerminateCode;
import io.verbs4j.soft.Buffers;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Runs the send queue: frames its requests, takes their responses and completes them in order. A
 * send or write is complete when TCP has taken its last byte, whose place in the stream is kept in
 * its note. A <em>fetch</em> is a read or an atomic, and a <em>probe</em> is an empty read of the
 * stream's own.
 */
final class Requester {
  private final Endpoint endpoint;
  private final QueuePairContext queues;
  private final WorkQueue sends;
  private final Buffers buffers;
  private final FrameWriter writer;
  private final long hello;
  private final MemorySegment result = MemorySegment.ofArray(new long[1]);
  private long next;
  private int framedBytes;
  private boolean immediateIsDue;
  private @Nullable Fault failureOfNext;
  private int sendSequence;
  private int fetchesSent;
  private int fetchesAnswered;
  private int answeredBytes;
  private boolean probeIsDue;
  private boolean probing;
  private boolean helloIsDue;
  // Requests before "confirmed" are known to be placed; those before "probed" will be once the
  // probe is answered.
  private long confirmed;
  private long probed;
  private long completed;
  private int messagesCompleted;

  Requester(Endpoint endpoint, FrameWriter writer, long hello) {
    this.hello = hello;
    this.endpoint = endpoint;
    this.writer = writer;
    queues = endpoint.queues();
    sends = queues.sends();
    buffers = endpoint.sendBuffers();
    next = sends.finished();
    confirmed = next;
  }

  /** Frames an empty message. No message may be under way. */
  void announce(Ready ready) {
    switch (ready) {
      case WRITE -> writer.next().setTagged(Messages.WRITE, Note.TAG, hello, 0, true);
      case SEND -> writer.next().setUntagged(Messages.SEND, ++sendSequence, 0, 0, true);
      case READ -> writeProbe();
    }
    writer.commit();
  }

  /** Has a hello follow the current message. */
  void sayHello() {
    helloIsDue = true;
  }

  /** Frames the goodbye, and first the hello that gives it meaning if that is still due. */
  void sayGoodbye(int placed) {
    // The result does not matter: even when it is false, the writer has room for two frames of this
    // size.
    writer.hasRoom();
    if (helloIsDue) {
      announce(Ready.WRITE);
    }
    writer.next().setTagged(Messages.WRITE, Note.TAG, Note.goodbye(placed), 0, true);
    writer.commit();
  }

  /** Takes the peer's goodbye note, which says how many messages it has placed. */
  void takeGoodbye(Segment goodbye) {
    if (Note.placed(goodbye, messagesCompleted) - messagesCompleted >= 0) {
      confirmed = Math.max(confirmed, completed);
    }
  }

  /** The request after the last one that completed merely because TCP took it. */
  long completed() {
    return completed;
  }

  /** The first request that the peer is not known to have placed. */
  long confirmed() {
    return confirmed;
  }

  /** Whether it has framed any part of a request that the peer is not known to have placed. */
  boolean hasUnconfirmedBytes() {
    return confirmed < next || isInMessage();
  }

  /** Makes sure that the peer owes a response. */
  void probe() {
    probeIsDue = fetchesSent == fetchesAnswered;
  }

  /** Whether a message has been started, so that no other may be framed. */
  boolean isInMessage() {
    return framedBytes > 0 || immediateIsDue;
  }

  /** Whether {@link #step} has something to do. */
  boolean isReady() {
    if ((probeIsDue || helloIsDue) && !isInMessage()) {
      return true;
    }
    if (next == sends.posted()) {
      return false;
    }
    int at = sends.at(next);
    int opcode = sends.opcode(at);
    if (failureOfNext != null || isLocal(opcode)) {
      return next == sends.finished();
    }
    int inFlight = fetchesSent - fetchesAnswered;
    if (inFlight == 0 || isInMessage()) {
      return true;
    }
    return (sends.flags(at) & PostFlags.FENCE) == 0
        && (!Opcodes.fetches(opcode) || inFlight < endpoint.settings().initiatorDepth());
  }

  /** Frames one segment, or runs one local request. The writer must have room. */
  void step() throws Fault {
    if ((probeIsDue || helloIsDue) && !isInMessage()) {
      announce(helloIsDue ? Ready.WRITE : Ready.READ);
      helloIsDue = false;
      return;
    }
    if (failureOfNext != null) {
      throw failureOfNext;
    }
    int at = sends.at(next);
    int opcode = sends.opcode(at);
    if (isLocal(opcode)) {
      runLocal(at);
    } else if (Opcodes.fetches(opcode)) {
      frameFetch(at, opcode);
    } else if (immediateIsDue) {
      frameImmediate(at);
    } else {
      frameData(at, opcode);
    }
  }

  /** Completes the sends and writes that TCP has taken and that wait for no fetch. */
  void retire() {
    while (sends.finished() < next
        && !Opcodes.fetches(sends.opcode(sends.oldest()))
        && sends.note(sends.oldest()) <= writer.sent()) {
      messagesCompleted += sends.opcode(sends.oldest()) == Opcodes.WRITE_WITH_IMMEDIATE ? 2 : 1;
      queues.completeSend();
      completed = sends.finished();
    }
  }

  /** Places a part of the oldest read. Its sink's STag is in no table and serves only this read. */
  void takeReadResponse(Segment segment, MemorySegment memory) throws Fault {
    int at = sends.oldest();
    boolean awaited = probing || (isFetchAwaited() && sends.opcode(at) == Opcodes.READ);
    if (!awaited || segment.tag() != sinkTag(fetchesAnswered + 1)) {
      throw badResponse(segment, TerminateCode.TAGGED_INVALID_STAG);
    }
    int bytes = segment.payloadBytes();
    int missing = probing ? 0 : sends.length(at) - answeredBytes;
    if (segment.taggedOffset() != answeredBytes
        || bytes > missing
        || (segment.isLast() && bytes != missing)) {
      throw badResponse(segment, TerminateCode.TAGGED_OUT_OF_BOUNDS);
    }
    if (!probing && !buffers.scatter(at, answeredBytes, memory, segment.payloadStart(), bytes)) {
      throw unusableBuffer();
    }
    answeredBytes += bytes;
    if (segment.isLast()) {
      finishFetch();
    }
  }

  void takeAtomicResponse(Segment segment) throws Fault {
    int at = sends.oldest();
    if (!isFetchAwaited()
        || sends.opcode(at) == Opcodes.READ
        || AtomicResponse.identifier(segment) != fetchesAnswered + 1) {
      throw badResponse(segment, TerminateCode.STREAM_FAULT);
    }
    result.set(JAVA_LONG, 0, AtomicResponse.value(segment));
    if (!buffers.scatter(at, 0, result, 0, Long.BYTES)) {
      throw unusableBuffer();
    }
    finishFetch();
  }

  /**
   * The fault that the peer's Terminate stands for. Only a read or an atomic can be blamed, since
   * other requests have completed already.
   */
  Fault terminated(Terminate terminate) {
    Fault fault =
        new Fault(Reason.REQUEST_FAILED, "the peer sent Terminate with " + terminate, null)
            .counted(Counter.TERMINATES_RECEIVED);
    Segment quoted = terminate.quotedFetch();
    if (quoted == null || !isFetchAwaited() || !isOldestFetch(quoted)) {
      return fault.raising(AsyncEvent.Type.QUEUE_PAIR_FATAL);
    }
    return fault.failingSend(
        terminate.isAboutAccess()
            ? CompletionStatus.REMOTE_ACCESS_ERROR
            : CompletionStatus.REMOTE_INVALID_REQUEST);
  }

  // Linux siw quotes a read with a wrong sequence number, so reads are identified by their sink
  // tag.
  private boolean isOldestFetch(Segment quoted) {
    return quoted.opcode() == Messages.READ_REQUEST
        ? ReadRequest.sinkTag(quoted) == sinkTag(fetchesAnswered + 1)
        : quoted.sequence() == fetchesAnswered + 1;
  }

  /** Whether the next response is for the oldest request. */
  private boolean isFetchAwaited() {
    return !probing && sends.finished() < next && Opcodes.fetches(sends.opcode(sends.oldest()));
  }

  private void finishFetch() {
    fetchesAnswered++;
    answeredBytes = 0;
    if (probing) {
      probing = false;
      confirmed = probed;
    } else {
      queues.completeSend();
      confirmed = sends.finished();
      retire();
    }
  }

  private void runLocal(int at) throws Fault {
    if (!endpoint.runWindowRequest(at)) {
      throw Fault.localSend(
          CompletionStatus.WINDOW_BIND_ERROR, "a window could not be bound or invalidated");
    }
    next++;
    queues.completeSend();
  }

  private void frameData(int at, int opcode) {
    boolean tagged = !Opcodes.isSend(opcode);
    int left = sends.length(at) - framedBytes;
    int bytes = Math.min(left, writer.payloadLimit(tagged));
    boolean last = bytes == left;
    Segment segment = writer.next();
    if (tagged) {
      long address = sends.remoteAddress(at) + framedBytes;
      segment.setTagged(Messages.WRITE, sends.remoteKey(at), address, bytes, last);
    } else {
      boolean invalidating = opcode == Opcodes.SEND_WITH_INVALIDATE;
      int message = Messages.send(isSolicited(at), invalidating);
      segment.setUntagged(message, sendSequence + 1, framedBytes, bytes, last);
      if (invalidating) {
        segment.setTag(sends.remoteKey(at));
      }
    }
    // Check all buffers first, so that the peer sees no part of a request that was unusable from
    // the start.
    if ((framedBytes == 0 && !last && !buffers.areUsable(at, false))
        || !buffers.gather(next, framedBytes, writer.memory(), segment.payloadStart(), bytes)) {
      failureOfNext = unusableBuffer();
      return;
    }
    writer.commit();
    framedBytes = last ? 0 : framedBytes + bytes;
    if (last && opcode == Opcodes.WRITE_WITH_IMMEDIATE) {
      immediateIsDue = true;
    } else if (last) {
      sendSequence += tagged ? 0 : 1;
      finishFraming(at);
    }
  }

  private void frameImmediate(int at) {
    int message = isSolicited(at) ? Messages.IMMEDIATE_SOLICITED : Messages.IMMEDIATE;
    writer
        .next()
        .setFixed(message, ++sendSequence)
        .setPayloadLong(0, Integer.toUnsignedLong(sends.immediate(at)));
    writer.commit();
    immediateIsDue = false;
    finishFraming(at);
  }

  private void frameFetch(int at, int opcode) {
    if (endpoint.settings().initiatorDepth() == 0) {
      failureOfNext =
          Fault.localSend(
              CompletionStatus.LOCAL_OPERATION_ERROR,
              "the connection allows this end no reads or atomics");
      return;
    }
    int sequence = ++fetchesSent;
    int key = sends.remoteKey(at);
    long address = sends.remoteAddress(at);
    long first = sends.firstOperand(at);
    Segment segment = writer.next();
    switch (opcode) {
      case Opcodes.READ ->
          ReadRequest.write(segment, sequence, sinkTag(sequence), sends.length(at), key, address);
      case Opcodes.FETCH_AND_ADD ->
          AtomicRequest.write(segment, sequence, AtomicRequest.FETCH_ADD, key, address, first, 0);
      default -> {
        long update = sends.secondOperand(at);
        AtomicRequest.write(
            segment, sequence, AtomicRequest.COMPARE_SWAP, key, address, update, first);
      }
    }
    writer.commit();
    finishFraming(at);
  }

  private void writeProbe() {
    int sequence = ++fetchesSent;
    ReadRequest.write(writer.next(), sequence, sinkTag(sequence), 0, Note.TAG, 0);
    probed = next;
    probeIsDue = false;
    probing = true;
  }

  private void finishFraming(int at) {
    sends.setNote(at, writer.framed());
    next++;
  }

  private boolean isSolicited(int at) {
    return (sends.flags(at) & PostFlags.SOLICITED) != 0;
  }

  private Fault badResponse(Segment segment, TerminateCode code) {
    Fault fault = Fault.breach(segment, code, "a response does not match the oldest request");
    return isFetchAwaited() ? fault.failingSend(CompletionStatus.BAD_RESPONSE) : fault;
  }

  private static Fault unusableBuffer() {
    return Fault.localSend(
        CompletionStatus.LOCAL_PROTECTION_ERROR, "a buffer is no longer registered");
  }

  private static boolean isLocal(int opcode) {
    return opcode == Opcodes.BIND_WINDOW || opcode == Opcodes.LOCAL_INVALIDATE;
  }

  private static int sinkTag(int sequence) {
    return sequence | Integer.MIN_VALUE;
  }
}
