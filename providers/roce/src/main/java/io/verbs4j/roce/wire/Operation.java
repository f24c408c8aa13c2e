package io.verbs4j.roce.wire;

/**
 * The opcode of a packet (InfiniBand volume 1, 9.2.1): a service in the upper three bits and an
 * operation in the lower five, which together decide the headers that follow.
 */
public final class Operation {
  public static final int RELIABLE = 0x00;
  public static final int UNRELIABLE = 0x20;
  public static final int DATAGRAM = 0x60;

  public static final int SEND_FIRST = 0;
  public static final int SEND_MIDDLE = 1;
  public static final int SEND_LAST = 2;
  public static final int SEND_LAST_IMMEDIATE = 3;
  public static final int SEND_ONLY = 4;
  public static final int SEND_ONLY_IMMEDIATE = 5;
  public static final int WRITE_FIRST = 6;
  public static final int WRITE_MIDDLE = 7;
  public static final int WRITE_LAST = 8;
  public static final int WRITE_LAST_IMMEDIATE = 9;
  public static final int WRITE_ONLY = 10;
  public static final int WRITE_ONLY_IMMEDIATE = 11;
  public static final int READ_REQUEST = 12;
  public static final int READ_RESPONSE_FIRST = 13;
  public static final int READ_RESPONSE_MIDDLE = 14;
  public static final int READ_RESPONSE_LAST = 15;
  public static final int READ_RESPONSE_ONLY = 16;
  public static final int ACKNOWLEDGE = 17;
  public static final int ATOMIC_ACKNOWLEDGE = 18;
  public static final int COMPARE_AND_SWAP = 19;
  public static final int FETCH_AND_ADD = 20;
  public static final int SEND_LAST_INVALIDATE = 22;
  public static final int SEND_ONLY_INVALIDATE = 23;

  /** A whole opcode, which belongs to no service (annex A17.9.3). */
  public static final int CONGESTION_NOTICE = 0x81;

  // Traits: what a packet is part of.
  public static final int SEND = 1;
  public static final int WRITE = 1 << 1;
  public static final int RESPONSE = 1 << 2;
  public static final int FIRST = 1 << 3;
  public static final int LAST = 1 << 4;

  // Traits: the parts that a packet holds, in this order.
  public static final int DATAGRAM_HEADER = 1 << 5;
  public static final int REMOTE_HEADER = 1 << 6;
  public static final int ATOMIC_HEADER = 1 << 7;
  public static final int ACK_HEADER = 1 << 8;
  public static final int ATOMIC_RESULT = 1 << 9;
  public static final int IMMEDIATE = 1 << 10;
  public static final int INVALIDATE = 1 << 11;
  public static final int PAYLOAD = 1 << 12;

  static final int BASE_BYTES = 12;
  private static final int ONLY = FIRST | LAST;
  private static final int[] TRAITS = new int[256];
  private static final byte[] HEADER_BYTES = new byte[256];

  static {
    for (int service : new int[] {RELIABLE, UNRELIABLE}) {
      defineMessage(service | SEND_FIRST, SEND, 0);
      defineMessage(service | WRITE_FIRST, WRITE, REMOTE_HEADER);
      define(service | SEND_LAST_INVALIDATE, SEND | PAYLOAD | LAST | INVALIDATE);
      define(service | SEND_ONLY_INVALIDATE, SEND | PAYLOAD | ONLY | INVALIDATE);
    }
    define(READ_REQUEST, ONLY | REMOTE_HEADER);
    define(READ_RESPONSE_FIRST, RESPONSE | PAYLOAD | FIRST | ACK_HEADER);
    define(READ_RESPONSE_MIDDLE, RESPONSE | PAYLOAD);
    define(READ_RESPONSE_LAST, RESPONSE | PAYLOAD | LAST | ACK_HEADER);
    define(READ_RESPONSE_ONLY, RESPONSE | PAYLOAD | ONLY | ACK_HEADER);
    define(ACKNOWLEDGE, RESPONSE | ONLY | ACK_HEADER);
    define(ATOMIC_ACKNOWLEDGE, RESPONSE | ONLY | ACK_HEADER | ATOMIC_RESULT);
    define(COMPARE_AND_SWAP, ONLY | ATOMIC_HEADER);
    define(FETCH_AND_ADD, ONLY | ATOMIC_HEADER);
    define(DATAGRAM | SEND_ONLY, SEND | PAYLOAD | ONLY | DATAGRAM_HEADER);
    define(DATAGRAM | SEND_ONLY_IMMEDIATE, SEND | PAYLOAD | ONLY | DATAGRAM_HEADER | IMMEDIATE);
    define(CONGESTION_NOTICE, PAYLOAD);
  }

  private Operation() {}

  /** The traits of an opcode; 0 if it is unknown. */
  public static int traits(int opcode) {
    return TRAITS[opcode];
  }

  /** The service that an opcode belongs to. */
  public static int service(int opcode) {
    return opcode & 0xE0;
  }

  /** The operation for one packet of the message that starts with a send's or a write's first. */
  public static int part(int firstOperation, boolean first, boolean last, boolean immediate) {
    if (!last) {
      return firstOperation + (first ? SEND_FIRST : SEND_MIDDLE);
    }
    return firstOperation + (first ? SEND_ONLY : SEND_LAST) + (immediate ? 1 : 0);
  }

  /** The operation for one packet of a read's response. */
  public static int readResponse(boolean first, boolean last) {
    if (last) {
      return first ? READ_RESPONSE_ONLY : READ_RESPONSE_LAST;
    }
    return first ? READ_RESPONSE_FIRST : READ_RESPONSE_MIDDLE;
  }

  static int headerBytes(int opcode) {
    return HEADER_BYTES[opcode];
  }

  private static void defineMessage(int start, int kind, int firstHeader) {
    int common = kind | PAYLOAD;
    define(start + SEND_FIRST, common | FIRST | firstHeader);
    define(start + SEND_MIDDLE, common);
    define(start + SEND_LAST, common | LAST);
    define(start + SEND_LAST_IMMEDIATE, common | LAST | IMMEDIATE);
    define(start + SEND_ONLY, common | ONLY | firstHeader);
    define(start + SEND_ONLY_IMMEDIATE, common | ONLY | firstHeader | IMMEDIATE);
  }

  private static void define(int opcode, int traits) {
    TRAITS[opcode] = traits;
    HEADER_BYTES[opcode] =
        (byte)
            (BASE_BYTES
                + ((traits & (DATAGRAM_HEADER | ATOMIC_RESULT)) != 0 ? 8 : 0)
                + ((traits & REMOTE_HEADER) != 0 ? 16 : 0)
                + ((traits & ATOMIC_HEADER) != 0 ? 28 : 0)
                + ((traits & (ACK_HEADER | IMMEDIATE | INVALIDATE)) != 0 ? 4 : 0));
  }
}
