package io.verbs4j.via;

import java.lang.foreign.MemorySegment;

/**
 * The layout of what two VIs exchange in verbs sends. Its version is {@link Offer#VERSION}.
 *
 * <pre>
 * 0 kind (1)   1 flags (1)   2 credits returned (2)   4 messages taken so far (4)
 * 8 word (4)   12 length (4)   16 payload
 * </pre>
 *
 * <p>Fields are little-endian. Each kind says what its word, length and payload are.
 */
final class Packet {
  /**
   * A fragment of a send. Word: the immediate data. Length: the whole message's. Payload: the
   * bytes.
   */
  static final int DATA = 1;

  /** Follows an RDMA write with immediate data. Word: the immediate data. Length: the write's. */
  static final int WRITTEN = 2;

  /** A message that uses no receive, so that its acknowledgement proves the writes before it. */
  static final int PROBE = 3;

  /** Carries only the header's credits and count of messages. */
  static final int UPDATE = 4;

  /** Asks for a key. Word: the memory handle. Length: the access's. Payload: its 8-byte address. */
  static final int ASK = 5;

  /** Answers {@link #ASK}. Word: the key. Payload: the region's 8-byte address and 8-byte size. */
  static final int GRANT = 6;

  /** The access that was asked for is not allowed. */
  static final int REFUSE = 7;

  /** The keys of the handle in the word, or with -1 all keys, must be asked for again. */
  static final int REVOKE = 8;

  /**
   * The last packet. The word has the error bits for the first message that was not taken. The
   * length is 1 in the answer to a close, which shows that all before that has arrived.
   */
  static final int CLOSE = 9;

  /** On {@link #DATA}: a message starts here. */
  static final int FIRST = 0x100;

  /** On {@link #DATA}: the word holds immediate data. */
  static final int IMMEDIATE = 0x200;

  /** On {@link #ASK}: for reading, not writing. */
  static final int READ = 0x400;

  static final int HEADER_BYTES = 16;
  static final int PAYLOAD_BYTES = 8192;

  private Packet() {}

  static void write(
      MemorySegment to, long at, int type, int credits, int taken, int word, int length) {
    to.set(Descriptor.I64, at, (long) taken << 32 | credits << 16 | type);
    to.set(Descriptor.I64, at + 8, (long) length << 32 | Integer.toUnsignedLong(word));
  }

  /** The kind and the flags. */
  static int type(MemorySegment from, long at) {
    return from.get(Descriptor.U16, at);
  }

  static int kind(int type) {
    return type & 0xFF;
  }

  static int credits(MemorySegment from, long at) {
    return from.get(Descriptor.U16, at + 2);
  }

  static int taken(MemorySegment from, long at) {
    return from.get(Descriptor.I32, at + 4);
  }

  static int word(MemorySegment from, long at) {
    return from.get(Descriptor.I32, at + 8);
  }

  static int length(MemorySegment from, long at) {
    return from.get(Descriptor.I32, at + 12);
  }
}
