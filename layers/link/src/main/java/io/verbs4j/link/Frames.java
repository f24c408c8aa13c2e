package io.verbs4j.link;

import io.verbs4j.RdmaException;

/**
 * What travels on a link. Numbers are little-endian.
 *
 * <pre>
 * frame    | kind (1) | credits returned (1) | frames that have arrived (2) | body
 * record   | a frame whose kind is the record's type, and whose body is the record's
 * control  | bytes written to rings (4) | of which payload (4) | bytes read from rings (4) | more
 * ring     | records, each | length (28 bits) | type (4 bits) | body | up to a multiple of 4
 * </pre>
 *
 * Each frame is one send, and costs a credit that comes back when its receive has been posted
 * again. Records that do not fit a frame, or that outrun the credits, are written to a
 * <em>ring</em> in the peer's memory, which the writer asks for and leaves when it is idle. Any
 * control frame makes what has been written known. All counts wrap around.
 */
public final class Frames {
  /** The version of the frames, and of all that the layers put in them. */
  public static final int VERSION = 2;

  /** The receives that are posted at each end, and so the credits. */
  public static final int SLOTS = 16;

  /** The longest frame. */
  public static final int FRAME_BYTES = 512;

  /** The memory of a link: its receives, and then its sends. */
  public static final int MEMORY_BYTES = 2 * SLOTS * FRAME_BYTES;

  /** The depth of the send queue. */
  public static final int DEPTH = 64;

  /** The first of eight record types whose meaning each layer defines for itself. */
  public static final int LAYERS_TYPE = 8;

  static final int HEADER_BYTES = 4;
  static final int BODY_BYTES = FRAME_BYTES - HEADER_BYTES;
  static final int CONTROL_BYTES = HEADER_BYTES + 12;
  static final int WORDS = 4;

  /** The longest text, or other body, that a first or last frame carries. */
  public static final int NOTE_BYTES = FRAME_BYTES - CONTROL_BYTES - Terms.BYTES;

  /**
   * The fewest returned credits that justify a frame of their own. With one, each end would answer
   * the other for ever.
   */
  static final int QUANTUM = 4;

  /**
   * The credits that ordinary frames leave unused: the very last is for the closing frame, and the
   * one before it for a frame that returns credits.
   */
  static final int FOR_RETURNS = 2;

  /**
   * The credits that records leave unused. A record holds its credit until it is read, so enough
   * must remain for a control frame.
   */
  static final int FOR_CONTROL = FOR_RETURNS + QUANTUM + 1;

  /** A whole message. */
  static final int WHOLE = 0;

  /** Bytes of a stream. */
  static final int BYTES = 1;

  static final int PART = 2;

  /** The 8-byte length of a message whose parts follow. */
  static final int BEGIN = 3;

  /** The 8-byte length of a message that waits for a pull. */
  static final int OFFER = 4;

  /** The offered message has been written where the pull said. */
  static final int PLACED = 5;

  /** Fills a ring up to a cache line, or to its end. */
  static final int PADDING = 6;

  /** The first kind of control frame, which has only the counts. Most others have four words. */
  static final int STATUS = 16;

  /** Asks for a status now, and for one when the rings have been read. */
  static final int PING = 17;

  /** Asks for a ring of a size. */
  static final int ASK = 18;

  /** Answers {@link #ASK}: 1, address and key, or 0 for a refusal. */
  static final int GRANT = 19;

  /** Leaves the present ring: 1 for the one that was granted last, or 0 for none. */
  static final int MOVE = 20;

  /** Answers an offer: 1, address and key to have it written there, or 0 to have it in records. */
  static final int PULL = 21;

  /** Asks for an atomic update: address, operation and key, and two operands. */
  static final int UPDATE = 22;

  /** Answers {@link #UPDATE}: 1 and the old value, or 0 for a refusal. */
  static final int UPDATED = 23;

  /** No record follows. */
  static final int FINISH = 24;

  /** Each end's first frame, with its {@link Terms}. */
  static final int GREETING = 25;

  /**
   * The sender is closing. The body is a byte that is 1 if its records are complete, and then the
   * layer's note.
   */
  static final int LAST = 26;

  private Frames() {}

  /** Whether a record of a type counts towards what a stream has available. */
  static boolean isPayload(int type) {
    return type <= PART;
  }

  static int aligned(int length) {
    return (length + 3) & -4;
  }

  /** The failure for a peer that has broken the protocol. */
  public static RdmaException violation(String what) {
    return new RdmaException(
        RdmaException.Reason.PROTOCOL_ERROR, "the peer broke the protocol: " + what);
  }
}
