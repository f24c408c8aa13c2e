package io.verbs4j.iwarp.engine;

import io.verbs4j.iwarp.wire.Framing;
import io.verbs4j.iwarp.wire.Messages;
import io.verbs4j.iwarp.wire.Segment;
import io.verbs4j.iwarp.wire.Terminate;
import io.verbs4j.iwarp.wire.TerminateCode;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Cuts the peer's bytes into segments. It shows one only when the whole frame is there, its CRC is
 * right, and its header is well formed and in sequence, so nothing is placed on trust.
 */
final class FrameReader {
  // With this much room, the rest of a frame that has begun to arrive always fits.
  private static final int ROOM_TO_READ = ChunkPool.CHUNK_BYTES / 2;

  private final ByteQueue queue = new ByteQueue();
  private final Segment segment = new Segment();
  private final Framing framing;
  private final int[] lastSequence = new int[Messages.QUEUES];
  private int sendOffset;
  private int openFrameBytes;

  FrameReader(Framing framing) {
    this.framing = framing;
  }

  /**
   * Whether the segment last shown has not been passed yet, so that the reader takes no more bytes.
   */
  boolean isHeldUp() {
    return openFrameBytes != 0;
  }

  boolean isEmpty() {
    return queue.isEmpty();
  }

  ByteBuffer room() {
    queue.reserve(ROOM_TO_READ);
    return queue.chunk().window.clear().position(queue.tail());
  }

  void add(int bytes) {
    queue.add(bytes);
  }

  /** The oldest segment, the same until {@link #pass}, or null if there is no whole one. */
  @Nullable Segment peek() throws Fault {
    ByteBuffer bytes = queue.chunk().bytes;
    if (openFrameBytes != 0) {
      return segment.wrap(bytes, queue.head());
    }
    int size = framing.measure(bytes, queue.head(), queue.size());
    if (size == 0) {
      return null;
    }
    TerminateCode damage = framing.open(bytes, queue.head(), size);
    if (damage != null) {
      throw Fault.breach(damage, "a frame arrived damaged")
          .counted(damage == TerminateCode.BAD_CRC ? Counter.CRC_ERRORS : Counter.PROTOCOL_ERRORS);
    }
    openFrameBytes = size;
    segment.wrap(bytes, queue.head());
    checkHeader();
    return segment;
  }

  /** The memory that the current segment's {@link Segment#payloadStart} is an offset into. */
  MemorySegment memory() {
    return queue.chunk().memory;
  }

  void pass() {
    queue.take(openFrameBytes);
    openFrameBytes = 0;
  }

  void rest() {
    queue.rest();
  }

  void close() {
    queue.clear();
  }

  private void checkHeader() throws Fault {
    if (segment.payloadBytes() < 0) {
      throw Fault.breach(TerminateCode.STREAM_FAULT, "a segment is shorter than its header");
    }
    boolean tagged = segment.isTagged();
    int opcode = segment.opcode();
    check(
        segment.ddpVersion() == Segment.VERSION,
        tagged ? TerminateCode.TAGGED_INVALID_DDP_VERSION : TerminateCode.INVALID_DDP_VERSION);
    check(segment.rdmapVersion() == Segment.VERSION, TerminateCode.INVALID_RDMAP_VERSION);
    check(
        Messages.isKnown(opcode) && Messages.isTagged(opcode) == tagged,
        TerminateCode.UNEXPECTED_OPCODE);
    if (!tagged) {
      checkSequence(opcode);
    }
  }

  private void checkSequence(int opcode) throws Fault {
    int number = Messages.queueOf(opcode);
    check(segment.queue() == number, TerminateCode.INVALID_QUEUE_NUMBER);
    check(segment.sequence() == lastSequence[number] + 1, TerminateCode.INVALID_SEQUENCE_NUMBER);
    check(
        segment.messageOffset() == (number == Messages.SEND_QUEUE ? sendOffset : 0),
        TerminateCode.INVALID_MESSAGE_OFFSET);
    int bytes = segment.payloadBytes();
    if (Messages.isSend(opcode)) {
      sendOffset = segment.isLast() ? 0 : sendOffset + bytes;
    } else if (opcode == Messages.TERMINATE) {
      check(bytes >= Terminate.CONTROL_BYTES, TerminateCode.STREAM_FAULT);
    } else {
      check(segment.messageOffset() == 0, TerminateCode.INVALID_MESSAGE_OFFSET);
      check(bytes == Messages.fixedBytes(opcode) && segment.isLast(), TerminateCode.STREAM_FAULT);
    }
    if (segment.isLast()) {
      lastSequence[number]++;
    }
  }

  private void check(boolean holds, TerminateCode code) throws Fault {
    if (!holds) {
      throw Fault.breach(segment, code, "a segment has a wrong header");
    }
  }
}
