package io.verbs4j.fabric.spi;

import io.verbs4j.fabric.CollectiveException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Ordered messages to and from one peer, with flow control. A message is written and read in place,
 * and stays in the pipe until it is released. {@code toString} names the peer.
 */
public interface Pipe {
  /** The most bytes in a message. */
  int CHUNK_BYTES = 32 << 10;

  /** How many messages may be sent before the peer has released any. */
  int WINDOW = 8;

  /** Whether a message can be sent now. */
  boolean canSend();

  /** The memory that the next message is written to. */
  MemorySegment sendMemory();

  /** The offset in {@link #sendMemory} at which the next message is written. */
  long sendOffset();

  /** Sends the message written to {@link #sendMemory}. Call only if {@link #canSend}. */
  void send(long tag, long shape, long count, int length);

  /** Sends a message from any memory, unless it would have to wait. See {@link #isLending}. */
  default boolean trySend(
      long tag, long shape, long count, MemorySegment data, long offset, int length) {
    boolean sends = canSend();
    if (sends) {
      MemorySegment.copy(data, offset, sendMemory(), sendOffset(), length);
      send(tag, shape, count, length);
    }
    return sends;
  }

  /**
   * Announces that the next messages are {@code length} bytes of a segment, in order. If the
   * segment is the group's own buffer, the pipe may first send an offer, which the peer must {@link
   * #answer}.
   *
   * @return false if the pipe is not connected yet, so that the call must be repeated
   */
  default boolean announce(MemorySegment data, long length) {
    return true;
  }

  /** Whether the device may still read a buffer of the group's that has been sent. */
  default boolean isLending() {
    return false;
  }

  /**
   * Polls this peer's link now, ahead of the owner's own polling, and tells whether anything had
   * completed.
   */
  default boolean poll() {
    return false;
  }

  /** Whether a message is waiting. The methods below describe the oldest. */
  boolean hasMessage();

  /** The oldest message's tag. */
  long tag();

  /** The oldest message's shape, as the peer sent it: it may not be valid. */
  long shape();

  /** The oldest message's count, as the peer sent it: it may be anything. */
  long count();

  /** The oldest message's size in bytes. */
  int length();

  /** The memory that holds the oldest message, until {@link #release}. */
  MemorySegment memory();

  /** The offset of the oldest message in {@link #memory}. */
  long offset();

  /** If the oldest message is an offer, the number of bytes offered; otherwise 0. */
  default long offeredBytes() {
    return 0;
  }

  /**
   * Releases an offer. If the target is a buffer of the group's, the peer writes the bytes straight
   * into it; otherwise they come in messages.
   */
  default void answer(MemorySegment target, long offset) {
    release();
  }

  /**
   * Whether the oldest message's bytes are in the target of the last {@link #answer}, and not in
   * the pipe.
   */
  default boolean isPlaced() {
    return false;
  }

  /** Drops the message, and makes room for another. */
  void release();

  /** Whether the peer has closed its end in good order. Its messages can still be read. */
  boolean hasLeft();

  /** Why the pipe broke or never connected, or why the peer gave up; otherwise null. */
  @Nullable CollectiveException failure();

  /** The peer's rank in the whole job, or {@link CollectiveException#NONE} for a server. */
  int jobRank();

  /** The failure of the operation with this tag, which needs a peer that {@link #hasLeft}. */
  default CollectiveException missed(long tag) {
    return new CollectiveException(
        CollectiveException.Reason.PEER_LEFT,
        this + " has left the group",
        jobRank(),
        Tags.sequence(tag));
  }
}
