package io.verbs4j.fabric;

import java.io.IOException;
import java.io.Serial;
import org.jspecify.annotations.Nullable;

/**
 * Why an operation failed. Its group has failed too, and stays so, unless the reason says
 * otherwise. Other groups may live on.
 */
public final class CollectiveException extends IOException {
  /** The value of {@link #rank} or {@link #sequence} when there is none. */
  public static final int NONE = -1;

  @Serial private static final long serialVersionUID = 1;

  /** The kinds of failure. More may be added at the end. */
  public enum Reason {
    /** A rank or aggregator died, fell silent or cannot be reached. */
    PEER_LOST,
    /**
     * A rank closed the group while others went on. A send, receive or probe that needed that rank
     * fails without failing the group.
     */
    PEER_LEFT,
    /** Ranks disagree on the operation, type, count, reduction or root, or on the job itself. */
    MISMATCH,
    /** Nothing moved for as long as the timeout. */
    TIMED_OUT,
    /** A peer broke the protocol. */
    PROTOCOL_ERROR,
    /** The secret is wrong, or a quota or limit is used up. */
    REFUSED,
    /** A rank gave up: it closed, was interrupted, or lost its buffer during an operation. */
    ABANDONED,
    /**
     * A message is longer than its receive's buffer, or of another type. Only the receive fails,
     * and the message waits for the next.
     */
    DOES_NOT_FIT
  }

  private final Reason reason;
  private final int rank;
  private final int sequence;

  /** Creates a failure for which no particular rank is at fault. */
  public CollectiveException(Reason reason, String message) {
    this(reason, message, NONE, NONE);
  }

  /** Creates a failure with a {@link #rank} at fault and a {@link #sequence} number. */
  public CollectiveException(Reason reason, String message, int rank, int sequence) {
    super(message);
    this.reason = reason;
    this.rank = rank;
    this.sequence = sequence;
  }

  /** The kind of failure. */
  public Reason reason() {
    return reason;
  }

  /** The rank at fault, as numbered in the whole job, or {@link #NONE}. */
  public int rank() {
    return rank;
  }

  /**
   * The 16-bit sequence number of the first operation that fails, if earlier ones can still finish;
   * otherwise {@link #NONE}.
   */
  public int sequence() {
    return sequence;
  }

  /**
   * Throws a copy of the failure, so that it has this thread's stack trace. Does nothing for null.
   */
  static void throwAny(@Nullable CollectiveException why) throws CollectiveException {
    if (why != null) {
      CollectiveException copy =
          new CollectiveException(
              why.reason, String.valueOf(why.getMessage()), why.rank, why.sequence);
      copy.initCause(why.getCause());
      throw copy;
    }
  }
}
