package io.verbs4j.shm;

import io.verbs4j.soft.Region;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;

/**
 * What travels in a ring. A record starts on a 32-byte boundary with a header word, which is
 * written last, so a message of up to 24 bytes arrives in the cache line that announces it.
 *
 * <pre>
 * header, from bit 0:  lap 2, kind 4, solicited 1, lent 1, body bytes 24, acknowledged 32
 * head of a request:   address 8, immediate 4, key 4, offset 4, total 4; then the data
 * if lent, in its place: address 8, length 4, key 4
 * </pre>
 *
 * A kind is one of {@link Opcodes}, whose body starts with a head, or one of those below.
 */
final class Records {
  /** A whole plain send, with no head. */
  static final int SHORT_SEND = 10;

  /** A write with immediate whose data the sender has placed itself. */
  static final int WRITTEN = 11;

  /** A piece of the answer to a read or atomic, with no head. */
  static final int RESPONSE = 12;

  /** The kind of a record that fills the ring up to its end. */
  static final int PADDING = 13;

  /** The kind that a reader reports for an invalid header. */
  static final int MALFORMED = 15;

  static final int SLOT_BYTES = 32;
  static final int HEADER_BYTES = 8;
  static final int HEAD_BYTES = 24;

  /** The most data in a record. Longer messages go in pieces, so both sides copy at once. */
  static final int PIECE_BYTES = 16 << 10;

  static final int LOAN_BYTES = HEAD_BYTES + 16;
  static final int LOAN_SIZE = size(LOAN_BYTES);

  /** A header flag: the piece of a send stays in the sender's buffer, which the record names. */
  static final int LENT = 1 << 7;

  static final int LAP_MASK = 3;

  /** The low byte of the header of a short send that is not solicited, less its lap. */
  static final int PLAIN_SEND = SHORT_SEND << 2;

  private static final int SOLICITED = 1 << 6;

  private Records() {}

  static long header(int kind, boolean solicited, int bodyBytes, long acknowledged) {
    return acknowledged << 32 | (long) bodyBytes << 8 | (solicited ? SOLICITED : 0) | kind << 2;
  }

  /** Never 0, and different on consecutive laps. */
  static int lap(long position, int ringBytes) {
    return (position & ringBytes) == 0 ? 1 : 2;
  }

  static int kind(long header) {
    return (int) header >>> 2 & 0xF;
  }

  /** The {@link QueuePairContext#SOLICITED} flag, or 0. */
  static int solicited(long header) {
    return (header & SOLICITED) == 0 ? 0 : QueuePairContext.SOLICITED;
  }

  static int bodyBytes(long header) {
    return (int) header >>> 8;
  }

  /** The low half of how far the writer has consumed the requests that come the other way. */
  static int acknowledged(long header) {
    return (int) (header >>> 32);
  }

  static int size(int bodyBytes) {
    return (HEADER_BYTES + bodyBytes + SLOT_BYTES - 1) & -SLOT_BYTES;
  }

  static void writeHead(long body, long address, int key, int immediate, int offset, int total) {
    Words.set(body, address);
    Words.set(body + 8, (long) key << 32 | Integer.toUnsignedLong(immediate));
    Words.set(body + 16, (long) total << 32 | offset);
  }

  static void writeLoan(long body, long address, int key, int length) {
    Words.set(body + HEAD_BYTES, address);
    Words.set(body + HEAD_BYTES + 8, (long) key << 32 | length);
  }

  /** A private copy of a head, so that the peer cannot change it between its check and its use. */
  static final class Head {
    long address;
    int key;
    int immediate;
    int offset;
    int total;
    long data;
    int length;
    boolean lent;
    long lentAddress;
    int lentKey;

    /**
     * Copies a record's head; false if the record is too short, or its piece lies outside its
     * message.
     */
    boolean read(long body, long header) {
      length = bodyBytes(header) - HEAD_BYTES;
      if (length < 0) {
        return false;
      }
      address = Words.get(body);
      long keyAndImmediate = Words.get(body + 8);
      long totalAndOffset = Words.get(body + 16);
      key = (int) (keyAndImmediate >>> 32);
      immediate = (int) keyAndImmediate;
      total = (int) (totalAndOffset >>> 32);
      offset = (int) totalAndOffset;
      data = body + HEAD_BYTES;
      lent = (header & LENT) != 0;
      return (!lent || readLoan(header)) && Region.within(offset, length, total);
    }

    private boolean readLoan(long header) {
      if (bodyBytes(header) != LOAN_BYTES || !Opcodes.isSend(kind(header))) {
        return false;
      }
      lentAddress = Words.get(data);
      long keyAndLength = Words.get(data + 8);
      lentKey = (int) (keyAndLength >>> 32);
      length = (int) keyAndLength;
      return length <= DirectPath.PIECE_BYTES;
    }

    boolean isLast() {
      return offset + length == total;
    }
  }
}
