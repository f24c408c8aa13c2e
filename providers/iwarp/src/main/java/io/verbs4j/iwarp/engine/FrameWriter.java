package io.verbs4j.iwarp.engine;

import io.verbs4j.iwarp.wire.Framing;
import io.verbs4j.iwarp.wire.Segment;
import io.verbs4j.iwarp.wire.Terminate;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** The frames that wait for TCP to take them: at most one chunk, however slow the peer. */
final class FrameWriter {
  private static final int ROOM_FOR_A_TERMINATE = Framing.longestFrame(Framing.SHORTEST_LIMIT);

  private final ByteQueue queue = new ByteQueue();
  private final Segment segment = new Segment();
  private final Framing framing;
  private int segmentLimit;
  private int roomForAFrame;
  private long sent;

  FrameWriter(Framing framing, int frameBytes) {
    this.framing = framing;
    limitFrames(frameBytes);
  }

  /** Sets the size of the longest frame. Call it between frames. */
  void limitFrames(int frameBytes) {
    segmentLimit = framing.segmentLimit(frameBytes);
    roomForAFrame = Framing.longestFrame(segmentLimit) + ROOM_FOR_A_TERMINATE;
  }

  /** The most payload in one tagged or untagged segment. */
  int payloadLimit(boolean tagged) {
    return segmentLimit - (tagged ? Segment.TAGGED_HEADER_BYTES : Segment.UNTAGGED_HEADER_BYTES);
  }

  /** Whether another frame may be started. */
  boolean hasRoom() {
    return queue.reserve(roomForAFrame);
  }

  /** The place to write the next segment, which is not sent unless {@link #commit} follows. */
  Segment next() {
    return segment.wrapBlank(queue.chunk().bytes, queue.tail());
  }

  /** The memory that the current segment's {@link Segment#payloadStart} is an offset into. */
  MemorySegment memory() {
    return queue.chunk().memory;
  }

  void commit() {
    queue.add(framing.seal(queue.chunk().bytes, queue.tail()));
  }

  void add(Terminate terminate) {
    if (queue.reserve(ROOM_FOR_A_TERMINATE)) {
      terminate.write(next());
      commit();
    }
  }

  boolean isEmpty() {
    return queue.isEmpty();
  }

  /** How many bytes of the stream have been framed. */
  long framed() {
    return sent + queue.size();
  }

  /** How many bytes of the stream TCP has taken. */
  long sent() {
    return sent;
  }

  ByteBuffer unsent() {
    return queue.chunk().window.limit(queue.tail()).position(queue.head());
  }

  void markSent(int bytes) {
    sent += bytes;
    queue.take(bytes);
  }

  void rest() {
    queue.rest();
  }

  /** Frees the writer, and returns a copy of the unsent bytes. */
  ByteBuffer close() {
    ByteBuffer left = ByteBuffer.allocate(queue.size());
    left.put(0, queue.chunk().bytes, queue.head(), queue.size());
    queue.clear();
    return left;
  }
}
