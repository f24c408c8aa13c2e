package io.verbs4j.roce.wire;

import static io.verbs4j.roce.wire.BigEndian.INT;
import static io.verbs4j.roce.wire.BigEndian.LONG;

import java.lang.foreign.MemorySegment;

/**
 * The headers of one packet, and where its payload is. One instance is reused for packet after
 * packet, and only the fields that the opcode has mean anything.
 *
 * <pre>
 * base (9.2)        opcode:8 solicited:1 migrated:1 pad:2 version:4 partition:16
 *                   forward:1 backward:1 -:6 destination:24   acknowledge:1 -:7 sequence:24
 * datagram (9.3.2)  queueKey:32 -:8 sender:24
 * remote (9.3.3)    address:64 key:32 length:32
 * atomic (9.3.4)    address:64 key:32 operand:64 compare:64
 * ack (9.3.5)       syndrome:8 messages:24, and for an atomic operand:64
 * immediate (9.3.6) immediate:32, which for an invalidation is the key
 * then the payload, zeros up to a multiple of four, and the {@link InvariantCrc}
 * </pre>
 */
public final class Packet {
  /** The longest payload, at the largest MTU. */
  public static final int MAX_PAYLOAD = 4096;

  /** Sequence numbers and queue pair numbers have this many bits. */
  public static final int MASK_24 = 0xFF_FFFF;

  /** The destination of a multicast datagram. */
  public static final int MULTICAST = MASK_24;

  private static final int DEFAULT_PARTITION = 0xFFFF;
  private static final int PARTITION_NUMBER = 0x7FFF;
  private static final int SOLICITED = 1 << 23;
  private static final int MIGRATED = 1 << 22;
  private static final int BACKWARD_CONGESTION = 1 << 30;

  public int opcode;
  public boolean solicited;
  public boolean wantsAck;
  public int destination;
  public int sequence;
  public int queueKey;
  public int sender;
  public long address;
  public int key;
  public int length;
  public long operand;
  public long compare;
  public int syndrome;
  public int messages;
  public int immediate;
  public MemorySegment payload = MemorySegment.NULL;
  public long payloadOffset;
  public int payloadLength;

  private final Envelope envelope = new Envelope();

  public Packet() {}

  /** The signed distance from a sequence number that does not wrap to one that does. */
  public static int distance(long from, int sequence) {
    return (sequence - (int) from) << 8 >> 8;
  }

  /** Whether the opcode has any of these {@linkplain Operation traits}. */
  public boolean has(int traits) {
    return (Operation.traits(opcode) & traits) != 0;
  }

  /** The bytes in front of the payload. */
  public int headerLength() {
    return Operation.headerBytes(opcode);
  }

  /** The bytes in the UDP datagram. */
  public int wireLength() {
    return headerLength() + payloadLength + (-payloadLength & 3) + InvariantCrc.BYTES;
  }

  /** Starts a packet that has no flags and no payload. */
  public void start(int newOpcode, int queuePair, long sequenceNumber) {
    opcode = newOpcode;
    destination = queuePair;
    sequence = (int) sequenceNumber & MASK_24;
    solicited = false;
    wantsAck = false;
    payloadLength = 0;
  }

  /** Reads a datagram of any content, and tells whether it is a well-formed packet. */
  public boolean parse(MemorySegment memory, long offset, int bytes) {
    if (bytes < Operation.BASE_BYTES + InvariantCrc.BYTES || (bytes & 3) != 0) {
      return false;
    }
    int first = memory.get(INT, offset);
    opcode = first >>> 24;
    payloadLength = bytes - headerLength() - (first >>> 20 & 3) - InvariantCrc.BYTES;
    int version = first >>> 16 & 0xF;
    if (Operation.traits(opcode) == 0
        || version != 0
        || (first & PARTITION_NUMBER) != PARTITION_NUMBER
        || payloadLength < 0
        || payloadLength > (has(Operation.PAYLOAD) ? MAX_PAYLOAD : 0)) {
      return false;
    }
    solicited = (first & SOLICITED) != 0;
    destination = memory.get(INT, offset + 4) & MASK_24;
    int third = memory.get(INT, offset + 8);
    wantsAck = third < 0;
    sequence = third & MASK_24;
    payload = memory;
    payloadOffset = offset + headerLength();
    parseExtensions(memory, offset + Operation.BASE_BYTES);
    return true;
  }

  /** What the packet's IP and UDP headers say. */
  public Envelope envelope() {
    return envelope;
  }

  private void parseExtensions(MemorySegment memory, long at) {
    if (has(Operation.DATAGRAM_HEADER)) {
      queueKey = memory.get(INT, at);
      sender = memory.get(INT, at + 4) & MASK_24;
    } else if (has(Operation.REMOTE_HEADER | Operation.ATOMIC_HEADER)) {
      address = memory.get(LONG, at);
      key = memory.get(INT, at + 8);
      if (has(Operation.REMOTE_HEADER)) {
        length = memory.get(INT, at + 12);
      } else {
        operand = memory.get(LONG, at + 12);
        compare = memory.get(LONG, at + 20);
      }
    } else if (has(Operation.ACK_HEADER)) {
      int word = memory.get(INT, at);
      syndrome = word >>> 24 & 0x7F;
      messages = word & MASK_24;
      if (has(Operation.ATOMIC_RESULT)) {
        operand = memory.get(LONG, at + 4);
      }
    }
    if (has(Operation.IMMEDIATE | Operation.INVALIDATE)) {
      immediate = memory.get(INT, payloadOffset - Integer.BYTES);
    }
  }

  /** Writes the headers and the padding, and returns where the payload goes. */
  public long write(MemorySegment memory, long offset) {
    int pad = -payloadLength & 3;
    long start = offset + headerLength();
    if (pad != 0) {
      memory.set(INT, start + (payloadLength & ~3), 0);
    }
    // A queue pair that has no alternate path is in the migrated state.
    int flags = (solicited ? SOLICITED : 0) | MIGRATED | pad << 20;
    memory.set(INT, offset, opcode << 24 | flags | DEFAULT_PARTITION);
    boolean notice = opcode == Operation.CONGESTION_NOTICE;
    memory.set(INT, offset + 4, (notice ? BACKWARD_CONGESTION : 0) | destination);
    memory.set(INT, offset + 8, (wantsAck ? Integer.MIN_VALUE : 0) | sequence);
    writeExtensions(memory, offset + Operation.BASE_BYTES);
    if (has(Operation.IMMEDIATE | Operation.INVALIDATE)) {
      memory.set(INT, start - Integer.BYTES, immediate);
    }
    return start;
  }

  private void writeExtensions(MemorySegment memory, long at) {
    if (has(Operation.DATAGRAM_HEADER)) {
      memory.set(INT, at, queueKey);
      memory.set(INT, at + 4, sender);
    } else if (has(Operation.REMOTE_HEADER | Operation.ATOMIC_HEADER)) {
      memory.set(LONG, at, address);
      memory.set(INT, at + 8, key);
      if (has(Operation.REMOTE_HEADER)) {
        memory.set(INT, at + 12, length);
      } else {
        memory.set(LONG, at + 12, operand);
        memory.set(LONG, at + 20, compare);
      }
    } else if (has(Operation.ACK_HEADER)) {
      memory.set(INT, at, syndrome << 24 | (messages & MASK_24));
      if (has(Operation.ATOMIC_RESULT)) {
        memory.set(LONG, at + 4, operand);
      }
    }
  }

  /** Copies a received packet into this one, whose payload must have room for any packet's. */
  public void copy(Packet other) {
    envelope.copy(other.envelope);
    opcode = other.opcode;
    solicited = other.solicited;
    wantsAck = other.wantsAck;
    destination = other.destination;
    sequence = other.sequence;
    queueKey = other.queueKey;
    sender = other.sender;
    address = other.address;
    key = other.key;
    length = other.length;
    operand = other.operand;
    compare = other.compare;
    syndrome = other.syndrome;
    messages = other.messages;
    immediate = other.immediate;
    payloadLength = other.payloadLength;
    MemorySegment.copy(other.payload, other.payloadOffset, payload, payloadOffset, payloadLength);
  }
}
