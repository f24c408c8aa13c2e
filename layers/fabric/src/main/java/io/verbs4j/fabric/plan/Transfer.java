package io.verbs4j.fabric.plan;

import org.jspecify.annotations.Nullable;

/** A send, a receive or a local copy. Plans reuse these. */
final class Transfer {
  /** As a peer: a copy. */
  static final int LOCAL = -1;

  /** As a peer: the planner's review of the tallies. */
  static final int REVIEW = -2;

  int peer;
  Buffer buffer = Buffer.HOLLOW;
  long offset;
  long length;

  /** What a receive is combined with, or a copy comes from; otherwise null. */
  @Nullable Buffer source;

  /** Where in that. With a tally, where its rider lies in the input or the output. */
  long sourceOffset;

  /** Whether what is received is the left operand. */
  boolean peerIsLeft;

  /** How many transfers of the other direction must have ended before it starts. */
  int after;

  /** Whether it must also stay behind the next one of those, byte for byte. */
  boolean trails;
}
