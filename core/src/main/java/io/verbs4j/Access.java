package io.verbs4j;

/** What a memory region, window or queue pair allows. Local reads are always allowed. */
public enum Access {
  /** The device may write the memory: needed for receives, reads and atomic results. */
  LOCAL_WRITE(1),
  /** A peer may write it. Needs {@link #LOCAL_WRITE}. */
  REMOTE_WRITE(2),
  /** A peer may read it. */
  REMOTE_READ(4),
  /**
   * A peer may update it atomically. Needs {@link #LOCAL_WRITE}. Only one device at a time may hold
   * this right on an allocation, so serve it from a listener on one device.
   */
  REMOTE_ATOMIC(8),
  /** Memory windows may be bound to it. */
  WINDOW_BIND(16),
  /** Requests address it by offset: its first byte has address 0. */
  ZERO_BASED(32),
  /** Pages are not pinned. Needs {@link Feature#ON_DEMAND_PAGING}. */
  ON_DEMAND(64),
  /** Writes may land out of posting order, where the device gains from that. */
  RELAXED_ORDERING(1 << 20),
  /**
   * It may be the target of one's own RDMA reads. Needs {@link #LOCAL_WRITE}. On an iWARP NIC this
   * opens the region to the peer's writes, so read into a region that holds nothing else.
   */
  READ_SINK(1 << 30);

  private final int code;

  Access(int code) {
    this.code = code;
  }

  /** The {@code ibv_access_flags} bit; {@link #READ_SINK} has none and uses a spare one. */
  public int code() {
    return code;
  }
}
