package io.verbs4j.spi;

import io.verbs4j.Attributes;
import io.verbs4j.Gid;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import java.lang.foreign.MemorySegment;

/**
 * What runs a queue pair's requests. Every call is made with the queue lock held, and all but the
 * doorbells, those of a drain and {@link #halt} with the control lock as well.
 */
public interface QueuePairDriver {
  /** What has become of a request that was offered. */
  enum Start {
    DECLINED,
    STARTED,
    FINISHED
  }

  /** Its number; 24 bits. */
  int number();

  /** The bytes that the peer has read through it; 0 if the device cannot tell. Also after close. */
  default long bytesServedToReads() {
    return 0;
  }

  /** The same for the bytes that the peer has written. */
  default long bytesServedToWrites() {
    return 0;
  }

  /** Where the driver leaves the optional fields of each completion. Asked once. */
  CompletionDetails details();

  /**
   * Offers a plain send, which core has checked and found room for. If the driver starts it, core
   * then adds only its id and header to the queue. If not, core adds all of it and rings {@link
   * #sendsPosted}. Either way it is not in the queue yet, and the driver must not finish it.
   */
  default boolean startSend(int flags, Registration memory, long offset, int length) {
    return false;
  }

  /** As {@link #startSend}, for bytes that the caller may change once this returns. */
  default boolean startInline(int flags, byte[] data, int offset, int length) {
    return false;
  }

  /**
   * As {@link #startSend}, for a write or a read. The driver may finish it at once, if the queue is
   * empty.
   */
  default Start startTransfer(
      int opcode, Registration memory, long offset, int length, long address, int key) {
    return Start.DECLINED;
  }

  /**
   * As {@link #startSend}, for all the requests of a batch, which the driver reads and leaves
   * staged.
   */
  default boolean startAll(WorkQueue staged) {
    return false;
  }

  /** Writes a checked range to the peer's memory at once and outside the queue, if it can. */
  default boolean copyTo(MemorySegment source, long offset, int length, long address, int key) {
    return false;
  }

  /** Whether the unsignalled send with this sequence number no longer needs its buffers. */
  default boolean hasCopied(long sequence) {
    return false;
  }

  /** The doorbell: there are new sends. Never rung in an error state. */
  void sendsPosted();

  /** The doorbell: there are new receives. Never rung in the error state. */
  void receivesPosted();

  /**
   * Makes a legal move with checked attributes, or throws and changes nothing. A move to the error
   * state comes as {@link #halt} instead. After a move to reset, core discards what is outstanding.
   */
  void modify(QueuePairState from, QueuePairState to, Attributes attributes) throws RdmaException;

  /** The move has been made, and {@link QueuePairContext#state} shows it. */
  default void modified() {}

  /** The attributes as the device has them, given those that were set. */
  default Attributes query(Attributes set) throws RdmaException {
    return set;
  }

  /** Called while a thread waits for every posted send to finish, unsignalled ones too. */
  default void draining() {}

  /** Names the sends that have completed so far, for {@link #delivery}. */
  default long deliveryMark() {
    return 0;
  }

  /**
   * For a transport on which a send completes before the peer has it: whether the peer has the
   * sends before a mark. If that is not known yet, the driver asks the peer.
   */
  default Delivery delivery(long mark) {
    return Delivery.DONE;
  }

  /**
   * Called before a likely {@link #halt}, with no lock held, so that waiting for a stalled peer
   * here holds up no other thread. The queue pair must go on working.
   */
  default void prepareHalt() {}

  /**
   * Enters the error state: reports what has already finished and stops using every other posted
   * buffer. Core then flushes those requests.
   */
  void halt();

  /** Joins a datagram queue pair to a multicast group. */
  default void attach(Gid group, int lid) throws RdmaException {
    throw new UnsupportedOperationException("multicast");
  }

  /** Takes the queue pair out of a multicast group. */
  default void detach(Gid group, int lid) throws RdmaException {
    throw new UnsupportedOperationException("multicast");
  }

  /** Frees the queue pair, which is in the reset or error state. */
  void close();
}
