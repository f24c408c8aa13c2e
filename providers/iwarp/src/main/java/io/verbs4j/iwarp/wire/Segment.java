package io.verbs4j.iwarp.wire;

import java.nio.ByteBuffer;

/**
 * A flyweight over one DDP segment and the MPA length before it: RFC 5041 section 4 and RFC 5040
 * section 4.1.
 *
 * <pre>
 *  0  | length of the segment | T L rsvd(4) DV(2) | RV(2) rsvd(2) opcode(4) |
 *          tagged (T = 1)                untagged (T = 0)
 *  4  | STag             |          | STag to invalidate      |
 *  8  | tagged offset    |          | queue number            |
 * 12  |                  |          | message sequence number |
 * 16  | payload ...      |          | message offset          |
 * 20                                | payload ...             |
 * </pre>
 */
public final class Segment {
  /** The length field, which {@link #length} does not count. */
  public static final int PREFIX_BYTES = 2;

  public static final int TAGGED_HEADER_BYTES = 14;
  public static final int UNTAGGED_HEADER_BYTES = 18;

  /** The version of both DDP and RDMAP. */
  public static final int VERSION = 1;

  private static final int TAG = 4;
  private static final int TAGGED_OFFSET = 8;
  private static final int QUEUE = 8;
  private static final int SEQUENCE = 12;
  private static final int MESSAGE_OFFSET = 16;
  private static final int TAGGED = 0x8000;
  private static final int LAST = 0x4000;
  private static final int VERSIONS = VERSION << 8 | VERSION << 6;

  private ByteBuffer bytes = ByteBuffer.allocate(0);
  private int start;
  // The first word, which nearly every other field depends on.
  private int length;
  private int control;

  /** Points the flyweight at the length field of a segment to read. */
  public Segment wrap(ByteBuffer buffer, int offset) {
    return wrapBlank(buffer, offset).note(buffer.getInt(offset));
  }

  /** Points the flyweight at the place for a new segment, whose header must be set first. */
  @SuppressWarnings("ReferenceEquality")
  public Segment wrapBlank(ByteBuffer buffer, int offset) {
    // Storing a reference costs a collector barrier.
    if (bytes != buffer) {
      bytes = buffer;
    }
    start = offset;
    return this;
  }

  /** The length of the segment's header and payload. */
  public int length() {
    return length;
  }

  public boolean isTagged() {
    return (control & TAGGED) != 0;
  }

  /** Whether the segment ends its message. */
  public boolean isLast() {
    return (control & LAST) != 0;
  }

  public int ddpVersion() {
    return control >> 8 & 3;
  }

  public int rdmapVersion() {
    return control >> 6 & 3;
  }

  /** The opcode: one of {@link Messages}, if it is known. */
  public int opcode() {
    return control & 0xF;
  }

  /** The STag of a tagged segment, or the one that a send invalidates. */
  public int tag() {
    return bytes.getInt(start + TAG);
  }

  public long taggedOffset() {
    return bytes.getLong(start + TAGGED_OFFSET);
  }

  public int queue() {
    return bytes.getInt(start + QUEUE);
  }

  public int sequence() {
    return bytes.getInt(start + SEQUENCE);
  }

  public int messageOffset() {
    return bytes.getInt(start + MESSAGE_OFFSET);
  }

  public int headerBytes() {
    return isTagged() ? TAGGED_HEADER_BYTES : UNTAGGED_HEADER_BYTES;
  }

  /** The offset of the payload in the buffer. */
  public int payloadStart() {
    return start + PREFIX_BYTES + headerBytes();
  }

  public int payloadBytes() {
    return length() - headerBytes();
  }

  public int payloadInt(int offset) {
    return bytes.getInt(payloadStart() + offset);
  }

  public long payloadLong(int offset) {
    return bytes.getLong(payloadStart() + offset);
  }

  /** Copies out the segment's first bytes, from the length field on. */
  public byte[] copyOfFirst(int count) {
    byte[] copy = new byte[count];
    bytes.get(start, copy);
    return copy;
  }

  /** Copies the whole segment, with its length field. */
  public void copyTo(ByteBuffer target, int offset) {
    target.put(offset, bytes, start, PREFIX_BYTES + length());
  }

  /** Writes a tagged header. */
  public Segment setTagged(int opcode, int tag, long offset, int payloadBytes, boolean last) {
    setControl(TAGGED_HEADER_BYTES + payloadBytes, TAGGED | opcode, last);
    bytes.putInt(start + TAG, tag).putLong(start + TAGGED_OFFSET, offset);
    return this;
  }

  /** Writes an untagged header, with the queue that goes with the opcode. */
  public Segment setUntagged(int opcode, int sequence, int offset, int payloadBytes, boolean last) {
    setControl(UNTAGGED_HEADER_BYTES + payloadBytes, opcode, last);
    bytes
        .putInt(start + TAG, 0)
        .putInt(start + QUEUE, Messages.queueOf(opcode))
        .putInt(start + SEQUENCE, sequence)
        .putInt(start + MESSAGE_OFFSET, offset);
    return this;
  }

  /** Writes the header of a message whose opcode fixes its length. */
  public Segment setFixed(int opcode, int sequence) {
    return setUntagged(opcode, sequence, 0, Messages.fixedBytes(opcode), true);
  }

  public Segment setTag(int tag) {
    bytes.putInt(start + TAG, tag);
    return this;
  }

  public Segment setPayloadInt(int offset, int value) {
    bytes.putInt(payloadStart() + offset, value);
    return this;
  }

  public Segment setPayloadLong(int offset, long value) {
    bytes.putLong(payloadStart() + offset, value);
    return this;
  }

  public Segment setPayload(int offset, byte[] value) {
    bytes.put(payloadStart() + offset, value);
    return this;
  }

  private Segment note(int firstWord) {
    length = firstWord >>> 16;
    control = firstWord & 0xFFFF;
    return this;
  }

  private void setControl(int segmentBytes, int bits, boolean last) {
    int firstWord = segmentBytes << 16 | VERSIONS | bits | (last ? LAST : 0);
    bytes.putInt(start, firstWord);
    note(firstWord);
  }
}
