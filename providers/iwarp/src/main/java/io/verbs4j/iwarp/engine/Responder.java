package io.verbs4j.iwarp.engine;

import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionStatus;
import io.verbs4j.iwarp.wire.AtomicRequest;
import io.verbs4j.iwarp.wire.Messages;
import io.verbs4j.iwarp.wire.ReadRequest;
import io.verbs4j.iwarp.wire.Segment;
import io.verbs4j.iwarp.wire.TerminateCode;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.RemoteAccess;
import io.verbs4j.soft.RemoteAccess.Refusal;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;

/** Carries out the peer's requests, whose headers {@link FrameReader} has checked. */
final class Responder {
  private static final int WRITE = RemoteAccess.rightFor(Opcodes.WRITE);
  private static final int READ = RemoteAccess.rightFor(Opcodes.READ);
  private static final int ATOMIC = RemoteAccess.rightFor(Opcodes.FETCH_AND_ADD);

  private final Endpoint endpoint;
  private final QueuePairContext queues;
  private final WorkQueue receives;
  private final RemoteAccess access;
  private final Responses responses;
  private int writtenBytes;
  // An immediate message reports the length of the write just before it.
  private int lastWriteBytes;

  Responder(Endpoint endpoint, Responses responses) {
    this.endpoint = endpoint;
    this.responses = responses;
    queues = endpoint.queues();
    receives = queues.receives();
    access = endpoint.remoteAccess();
  }

  /** Carries out one segment, or returns false and does nothing if there is no receive for it. */
  boolean take(Segment segment, MemorySegment memory) throws Fault {
    int opcode = segment.opcode();
    if (opcode == Messages.WRITE) {
      write(segment, memory);
      return true;
    }
    if (opcode == Messages.READ_REQUEST) {
      read(segment);
    } else if (opcode == Messages.ATOMIC_REQUEST) {
      atomic(segment);
    } else if (!endpoint.takeReceive()) {
      return false;
    } else if (Messages.isImmediate(opcode)) {
      int flags = QueuePairContext.WITH_IMMEDIATE | solicitation(opcode);
      int immediate = (int) segment.payloadLong(0);
      queues.completeReceive(QueuePairContext.RECEIVE_WRITE, lastWriteBytes, flags, immediate);
    } else {
      send(segment, memory);
    }
    lastWriteBytes = 0;
    return true;
  }

  /** The fault for a write, read or atomic that names memory it may not use. */
  static Fault denied(Segment request, Refusal refusal) {
    boolean tagged = request.isTagged();
    TerminateCode code =
        switch (refusal) {
          case UNKNOWN_KEY ->
              tagged ? TerminateCode.TAGGED_INVALID_STAG : TerminateCode.INVALID_STAG;
          case FOREIGN_KEY ->
              tagged
                  ? TerminateCode.TAGGED_STAG_OF_ANOTHER_STREAM
                  : TerminateCode.STAG_OF_ANOTHER_STREAM;
          case OUT_OF_BOUNDS ->
              tagged ? TerminateCode.TAGGED_OUT_OF_BOUNDS : TerminateCode.OUT_OF_BOUNDS;
          case MISSING_RIGHT -> TerminateCode.MISSING_ACCESS_RIGHT;
          case MISALIGNED -> TerminateCode.STREAM_FAULT;
        };
    if (refusal == Refusal.MISALIGNED) {
      return invalid(request, code, "the peer's atomic is not on an 8-byte boundary");
    }
    return Fault.refusal(request, code, "the peer named memory that it may not use")
        .counted(Counter.ACCESS_ERRORS)
        .raising(AsyncEvent.Type.QUEUE_PAIR_ACCESS_ERROR);
  }

  private void write(Segment segment, MemorySegment memory) throws Fault {
    int bytes = segment.payloadBytes();
    if (bytes > 0) {
      checkServed(segment, WRITE);
    }
    if (!access.write(
        segment.tag(), segment.taggedOffset(), memory, segment.payloadStart(), bytes)) {
      throw denied(segment, access.refusal());
    }
    lastWriteBytes = (int) Math.min(Integer.MAX_VALUE, (long) writtenBytes + bytes);
    writtenBytes = segment.isLast() ? 0 : lastWriteBytes;
  }

  private void send(Segment segment, MemorySegment memory) throws Fault {
    int at = receives.oldest();
    int offset = segment.messageOffset();
    int bytes = segment.payloadBytes();
    if (bytes > receives.length(at) - offset) {
      throw Fault.refusal(segment, TerminateCode.MESSAGE_TOO_LONG, "a send overran its receive")
          .failingReceive(CompletionStatus.LOCAL_LENGTH_ERROR)
          .counted(Counter.PROTOCOL_ERRORS)
          .raising(AsyncEvent.Type.QUEUE_PAIR_FATAL);
    }
    if (!endpoint.receiveBuffers().scatter(at, offset, memory, segment.payloadStart(), bytes)) {
      throw Fault.refusal(
              segment, TerminateCode.LOCAL_PLACEMENT_FAULT, "a buffer is no longer registered")
          .failingReceive(CompletionStatus.LOCAL_PROTECTION_ERROR);
    }
    if (segment.isLast()) {
      finishSend(segment, offset + bytes);
    }
  }

  private void finishSend(Segment segment, int length) throws Fault {
    int flags = solicitation(segment.opcode());
    int key = 0;
    if (Messages.invalidates(segment.opcode())) {
      flags |= QueuePairContext.WITH_INVALIDATE;
      key = segment.tag();
      if (!access.invalidate(key)) {
        throw Fault.refusal(
                segment,
                TerminateCode.STAG_CANNOT_BE_INVALIDATED,
                "a send named a key that is not a window bound here")
            .failingReceive(CompletionStatus.LOCAL_ACCESS_ERROR)
            .counted(Counter.ACCESS_ERRORS);
      }
    }
    queues.completeReceive(QueuePairContext.RECEIVE, length, flags, key);
  }

  private void read(Segment segment) throws Fault {
    checkDepth(segment);
    long size = ReadRequest.size(segment);
    if (size > 0) {
      checkServed(segment, READ);
    }
    if (!access.allows(
        ReadRequest.sourceTag(segment), ReadRequest.sourceOffset(segment), size, READ)) {
      throw denied(segment, access.refusal());
    }
    responses.addRead(segment);
  }

  private void atomic(Segment segment) throws Fault {
    checkDepth(segment);
    checkServed(segment, ATOMIC);
    int operation = AtomicRequest.operation(segment);
    if (operation != AtomicRequest.FETCH_ADD && operation != AtomicRequest.COMPARE_SWAP) {
      throw Fault.breach(segment, TerminateCode.UNEXPECTED_OPCODE, "an atomic is of no known kind");
    }
    int key = AtomicRequest.tag(segment);
    long address = AtomicRequest.offset(segment);
    // No CPU instruction applies the masks, so loop on compare-and-swap. A swap that fails returns
    // the value to expect next.
    long word = 0;
    while (true) {
      long update = AtomicRequest.apply(segment, word);
      if (!access.atomic(Opcodes.COMPARE_AND_SWAP, key, address, word, update)) {
        throw denied(segment, access.refusal());
      }
      if (access.oldValue() == word) {
        break;
      }
      word = access.oldValue();
    }
    responses.addAtomic(AtomicRequest.identifier(segment), word);
  }

  private void checkDepth(Segment segment) throws Fault {
    if (responses.isFull()) {
      throw invalid(segment, TerminateCode.STREAM_FAULT, "the peer has too many reads in flight");
    }
  }

  private void checkServed(Segment segment, int right) throws Fault {
    if ((endpoint.settings().servedRights() & right) == 0) {
      throw invalid(
          segment, TerminateCode.UNEXPECTED_OPCODE, "it does not serve the peer's kind of request");
    }
  }

  private static Fault invalid(Segment request, TerminateCode code, String problem) {
    return Fault.refusal(request, code, problem)
        .counted(Counter.PROTOCOL_ERRORS)
        .raising(AsyncEvent.Type.QUEUE_PAIR_REQUEST_ERROR);
  }

  private static int solicitation(int opcode) {
    return Messages.isSolicited(opcode) ? QueuePairContext.SOLICITED : 0;
  }
}
