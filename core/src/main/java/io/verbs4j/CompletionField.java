package io.verbs4j;

import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;

/**
 * The optional fields of a {@link Completion}. A queue has only those chosen when it was built, and
 * reading any other throws.
 */
public enum CompletionField {
  /** {@link Completion#length}. */
  LENGTH,
  /** {@link Completion#immediate} and {@link Completion#invalidatedKey}. */
  IMMEDIATE,
  /** {@link Completion#queuePairNumber}. */
  QUEUE_PAIR_NUMBER,
  /** {@link Completion#sourceQueuePairNumber}. */
  SOURCE_QUEUE_PAIR,
  /** {@link Completion#sourceLid}. */
  SOURCE_LID,
  /** {@link Completion#serviceLevel}. */
  SERVICE_LEVEL,
  /** {@link Completion#pathBits}. */
  PATH_BITS,
  /** {@link Completion#partitionIndex}. */
  PARTITION_INDEX,
  /** {@link Completion#timestamp}. Needs {@link Feature#TIMESTAMPS}. */
  TIMESTAMP,
  /** {@link Completion#wallClockNanos}. Needs {@link Feature#WALL_CLOCK_TIMESTAMPS}. */
  WALL_CLOCK;

  /** What a classic {@code ibv_wc} holds, and the default: every field but the timestamps. */
  public static final Set<CompletionField> STANDARD =
      Collections.unmodifiableSet(EnumSet.range(LENGTH, PARTITION_INDEX));
}
