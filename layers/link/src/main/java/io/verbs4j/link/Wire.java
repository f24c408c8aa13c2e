package io.verbs4j.link;

import io.verbs4j.RdmaException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** What a {@link Link} needs of its queue pair. No call waits. */
public interface Wire {
  /** The memory of the frames. */
  Block frames();

  /** Passes the device's completions to the link. Returns false if there were none. */
  boolean poll();

  /** Posts the receive for a slot. */
  void receive(int slot);

  /** Sends a frame. If more follows, the post may be put off until {@link #push}. */
  void send(long id, int offset, int length, boolean signalled, boolean more);

  /** Writes to the peer's memory. The post may be put off until a send or {@link #push}. */
  void write(
      long id, Block source, long offset, int length, long address, int key, boolean signalled);

  /** Posts the requests that were put off. */
  void push();

  /** Whether {@link #copy} can ever succeed. */
  boolean copies();

  /** As {@link io.verbs4j.QueuePair#tryCopyTo}. */
  boolean copy(MemorySegment source, long offset, int length, long address, int key);

  /** Posts a request that completes only once the peer's device has all earlier ones. */
  void probe(long id, Terms peer);

  /** Allocates zeroed, registered memory. The peer may write to it if it is a ring. */
  Block take(int bytes, boolean ring) throws RdmaException;

  /**
   * Revokes and frees a block from {@link #take}. If a full heap stops this, it may be called
   * again.
   */
  void give(Block block);

  /** ServedAtomics a word for the peer, and returns its old value, or null if the peer may not. */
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
