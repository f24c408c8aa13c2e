package io.verbs4j.spi;

/**
 * Whether the peer has the sends that have completed. Over TCP a send completes before the peer has
 * it.
 */
public enum Delivery {
  /** Nothing is left to wait for. */
  DONE,
  /** The peer has yet to confirm them. */
  PENDING,
  /** The connection failed before the peer had confirmed them. */
  IN_DOUBT
}
