package io.verbs4j.fabric.plan;

import org.jspecify.annotations.Nullable;

/** A send, a receive or a local copy. Plans reuse these. */
final class Transfer {
  /** The {@link #peer} of a local copy. */
  static final int LOCAL = -1;

  /** The {@link #peer} of the planner's review of the checksums. */
  static final int REVIEW = -2;

  int peer;
  Buffer buffer = Buffer.EMPTY;
  long offset;
  long length;

  /** What a receive is combined with, or a copy comes from; otherwise null. */
  @Nullable Buffer source;

  /**
   * The offset in {@link #source}. For a checksum, the offset of its piggybacked slice in the input
   * or the output.
   */
  long sourceOffset;

  /** Whether what is received is the left operand. */
  boolean peerIsLeft;

  /** How many transfers of the other direction must have ended before this one starts. */
  int after;

  /**
   * Whether this transfer must also stay behind the next one of the other direction, byte for byte.
   */
  boolean trails;
}
