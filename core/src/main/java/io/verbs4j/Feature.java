package io.verbs4j;

/**
 * What a device may or may not be able to do. A queue pair must {@linkplain
 * QueuePairBuilder#require require} immediates, atomics and windows before it posts them, so that a
 * program finds out at set-up that a device will not do.
 */
public enum Feature {
  /** One-sided writes. */
  RDMA_WRITE,
  /** One-sided reads. */
  RDMA_READ,
  /** A read may scatter into several buffers. */
  READ_SCATTER,
  /** Sends that carry 32 bits of immediate data. */
  SEND_WITH_IMMEDIATE,
  /** Writes that carry 32 bits of immediate data and complete a receive. */
  WRITE_WITH_IMMEDIATE,
  /** Fetch-and-add and compare-and-swap, atomic among the queue pairs of the device. */
  ATOMICS,
  /** Atomics also exclude the CPU's atomic instructions. */
  GLOBAL_ATOMICS,
  /** Type 1 memory windows. */
  WINDOWS_TYPE_1,
  /** Type 2 memory windows, with local and remote invalidation. */
  WINDOWS_TYPE_2,
  /** Queue pairs can be connected without the connection manager. */
  CONNECT_BY_HAND,
  /** A send that arrives before its receive is posted waits for it. */
  LATE_RECEIVE,
  /** The wait for a late receive follows the RNR timer and retry count. */
  RNR_RETRY,
  /** A successful send or write completion means that the peer has placed the data. */
  COMPLETED_MEANS_PLACED,
  /** Unreliable connected queue pairs. */
  UNRELIABLE_CONNECTED,
  /** Unreliable datagram queue pairs, address handles and the datagram port space. */
  UNRELIABLE_DATAGRAM,
  /** Multicast groups. */
  MULTICAST,
  /** Shared receive queues. */
  SHARED_RECEIVE_QUEUE,
  /** Shared receive queues can be resized. */
  SHARED_RECEIVE_QUEUE_RESIZE,
  /** Completion queues can be resized. */
  COMPLETION_QUEUE_RESIZE,
  /** The {@link QueuePairState#SEND_QUEUE_DRAINED} state. */
  SEND_QUEUE_DRAIN,
  /** {@link CompletionField#TIMESTAMP}. */
  TIMESTAMPS,
  /** {@link CompletionField#WALL_CLOCK}. */
  WALL_CLOCK_TIMESTAMPS,
  /** Regions may be registered with {@link Access#ON_DEMAND}. */
  ON_DEMAND_PAGING,
  /** The bytes of one message land in address order, so its last byte may be watched. */
  DATA_IN_ORDER,
  /** {@link ConnectionOptions#withKeepalive}. */
  KEEPALIVE,
  /** Sends that invalidate a key of the peer's. This device needs no windows of its own for it. */
  SEND_WITH_INVALIDATE
}
