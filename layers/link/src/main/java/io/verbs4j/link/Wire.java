package io.verbs4j.link;

import io.verbs4j.RdmaException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** What a {@link Link} needs of its queue pair. No call waits. */
public interface Wire {
  /** The memory of the frames. */
  Block frames();

  /** Passes what has completed to the link; false if that was nothing. */
  boolean poll();

  /** Posts the receive for a slot. */
  void receive(int slot);

  /** Sends a frame. If more follows, it may wait for {@link #push}. */
  void send(long id, int offset, int length, boolean signalled, boolean more);

  /** Writes to the peer's memory. It may wait for a send or for {@link #push}. */
  void write(
      long id, Block source, long offset, int length, long address, int key, boolean signalled);

  /** Posts what waits. */
  void push();

  /** Whether {@link #copy} can ever succeed. */
  boolean copies();

  /** As {@link io.verbs4j.QueuePair#tryCopyTo}. */
  boolean copy(MemorySegment source, long offset, int length, long address, int key);

  /** Posts a request that completes only once the peer's device has all earlier ones. */
  void probe(long id, Terms peer);

  /** Zeroed memory, which the peer may write if it is a room. */
  Block take(int bytes, boolean room) throws RdmaException;

  /** Revokes, and gives back, what was taken. If a full heap stops it, it may be called again. */
  void give(Block block);

  /** Updates a word for the peer, and returns its old value, or null if the peer may not. */
  @Nullable Long update(long address, int key, boolean swap, long first, long second);

  /** Ends the connection, after which neither device touches any memory. */
  void disconnect();

  /** Why the connection has ended, if the device knows. */
  @Nullable RdmaException failure();

  /** Counts that data has had to wait for the peer's credit. */
  void countCreditWait();

  /** The address of the peer, for messages. */
  String peer();
}
