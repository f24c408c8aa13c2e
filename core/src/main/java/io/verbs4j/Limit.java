package io.verbs4j;

/** A bound that a device sets. Asking for more is refused at once, naming the limit. */
public enum Limit {
  /** Queue pairs on one device handle. */
  QUEUE_PAIRS,
  /** Requests in one send or receive queue. */
  QUEUE_DEPTH,
  /** Buffers in one request. */
  GATHER_ENTRIES,
  /** Bytes in an inline request. */
  INLINE_BYTES,
  /** Bytes in one message, write or read. */
  MESSAGE_BYTES,
  /** Entries in one completion queue. */
  COMPLETION_QUEUE_DEPTH,
  /** Completion vectors, numbered from 0. */
  COMPLETION_VECTORS,
  /** Regions and windows on one device handle. */
  REGIONS,
  /** Bytes in one region. */
  REGION_BYTES,
  /** Requests in one shared receive queue. */
  SHARED_QUEUE_DEPTH,
  /** Buffers in one request of a shared receive queue. */
  SHARED_QUEUE_SCATTER_ENTRIES,
  /** Reads and atomics that a queue pair may have in flight. */
  INITIATOR_DEPTH,
  /** Reads and atomics that a queue pair may serve at a time. */
  RESPONDER_RESOURCES,
  /** Bytes of private data on connect. */
  CONNECT_DATA_BYTES,
  /** Bytes of private data on accept. */
  ACCEPT_DATA_BYTES,
  /** Bytes of private data on reject. */
  REJECT_DATA_BYTES,
  /** Bytes of private data on connect in the datagram port space. */
  DATAGRAM_CONNECT_DATA_BYTES,
  /** Bytes of private data on accept or reject in the datagram port space. */
  DATAGRAM_ACCEPT_DATA_BYTES,
  /**
   * Bytes in all of the process's regions together, on a device that locks them in memory: {@code
   * ulimit -l}, less a little for queues. {@link Long#MAX_VALUE} if there is no such limit.
   */
  LOCKED_BYTES
}
