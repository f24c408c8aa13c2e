package io.verbs4j.iwarp.wire;

/** The RDMAP opcodes, and the DDP queue that each uses: RFC 5040 section 4.1 and RFC 7306. */
public final class Messages {
  public static final int WRITE = 0;
  public static final int READ_REQUEST = 1;
  public static final int READ_RESPONSE = 2;
  public static final int SEND = 3;
  public static final int SEND_INVALIDATE = 4;
  public static final int SEND_SOLICITED = 5;
  public static final int SEND_SOLICITED_INVALIDATE = 6;
  public static final int TERMINATE = 7;
  public static final int IMMEDIATE = 8;
  public static final int IMMEDIATE_SOLICITED = 9;
  public static final int ATOMIC_REQUEST = 10;
  public static final int ATOMIC_RESPONSE = 11;

  /** The queue of the messages that use up a receive. */
  public static final int SEND_QUEUE = 0;

  /** The queue of read and atomic requests. */
  public static final int FETCH_QUEUE = 1;

  public static final int TERMINATE_QUEUE = 2;
  public static final int ATOMIC_RESPONSE_QUEUE = 3;
  public static final int QUEUES = 4;

  /** The payload of an immediate message. */
  public static final int IMMEDIATE_BYTES = 8;

  /** From {@link #fixedBytes}: the payload may have any length. */
  public static final int ANY_LENGTH = -1;

  private Messages() {}

  public static boolean isKnown(int opcode) {
    return opcode <= ATOMIC_RESPONSE;
  }

  public static boolean isTagged(int opcode) {
    return opcode == WRITE || opcode == READ_RESPONSE;
  }

  public static boolean isSend(int opcode) {
    return opcode >= SEND && opcode <= SEND_SOLICITED_INVALIDATE;
  }

  public static boolean isImmediate(int opcode) {
    return opcode == IMMEDIATE || opcode == IMMEDIATE_SOLICITED;
  }

  public static boolean isSolicited(int opcode) {
    return opcode == SEND_SOLICITED
        || opcode == SEND_SOLICITED_INVALIDATE
        || opcode == IMMEDIATE_SOLICITED;
  }

  public static boolean invalidates(int opcode) {
    return opcode == SEND_INVALIDATE || opcode == SEND_SOLICITED_INVALIDATE;
  }

  /** The opcode of the send that has these properties. */
  public static int send(boolean solicited, boolean invalidating) {
    return SEND + (solicited ? 2 : 0) + (invalidating ? 1 : 0);
  }

  /** The queue of an untagged message. */
  public static int queueOf(int opcode) {
    return switch (opcode) {
      case READ_REQUEST, ATOMIC_REQUEST -> FETCH_QUEUE;
      case TERMINATE -> TERMINATE_QUEUE;
      case ATOMIC_RESPONSE -> ATOMIC_RESPONSE_QUEUE;
      default -> SEND_QUEUE;
    };
  }

  /** The length of the payload of a message that is only a header, or {@link #ANY_LENGTH}. */
  public static int fixedBytes(int opcode) {
    return switch (opcode) {
      case READ_REQUEST -> ReadRequest.BYTES;
      case ATOMIC_REQUEST -> AtomicRequest.BYTES;
      case ATOMIC_RESPONSE -> AtomicResponse.BYTES;
      case IMMEDIATE, IMMEDIATE_SOLICITED -> IMMEDIATE_BYTES;
      default -> ANY_LENGTH;
    };
  }
}
