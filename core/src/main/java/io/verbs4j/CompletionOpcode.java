package io.verbs4j;

/** What kind of request completed. The codes are those of {@code ibv_wc_opcode}. */
public enum CompletionOpcode {
  /** A send of any kind. */
  SEND(0),
  /** A write, with or without immediate. */
  RDMA_WRITE(1),
  /** A read. */
  RDMA_READ(2),
  /** A compare-and-swap. */
  COMPARE_AND_SWAP(3),
  /** A fetch-and-add. */
  FETCH_AND_ADD(4),
  /** A window bind. */
  BIND_WINDOW(5),
  /** A local invalidation. */
  LOCAL_INVALIDATE(6),
  /** A receive that took a send, or failed. */
  RECEIVE(128),
  /** A receive that a write with immediate used up; its buffers are untouched. */
  RECEIVE_WRITE_IMMEDIATE(129);

  private final int code;

  CompletionOpcode(int code) {
    this.code = code;
  }

  /** The {@code ibv_wc_opcode} value. */
  public int code() {
    return code;
  }
}
