package io.verbs4j.spi;

import io.verbs4j.PostFlags;

/**
 * A ring of posted requests, which core writes in place and a driver reads. It holds numbers only,
 * so posting stores no reference and pays no collector barrier.
 *
 * <p>Requests are counted from 0 as they are posted. {@link #at} turns that sequence number into
 * the position that the accessors take. Guarded by the lock of its queue.
 */
public final class WorkQueue {
  /** Beside the {@link PostFlags}: the data is in {@link #inlineData}, and there are no buffers. */
  public static final int INLINE = 8;

  /** How far apart the positions of consecutive requests are, up to the end of the ring. */
  public static final int STRIDE = 4;

  // What every post and completion touches is in four words: the id, the header and the first
  // buffer. Further buffers lie apart, and after them the four operands of a send.
  private static final int HEADER = 1;
  private static final int FIRST_BUFFER = 2;
  private static final int OPERAND_WORDS = 4;
  private static final int REMOTE_ADDRESS = 0;
  private static final int KEY_AND_IMMEDIATE = 1;
  private static final int FIRST_OPERAND = 2;
  private static final int SECOND_OPERAND = 3;

  private final int depth;
  private final int maxBuffers;
  private final int maxInline;
  private final int restWords;
  private final boolean sends;
  private long[] words;
  private long[] rest;
  private long[] notes;
  private byte[] inlineData;
  private int mask;
  private long posted;
  private long finished;

  private WorkQueue(int depth, int maxBuffers, int maxInline, boolean sends) {
    this.depth = depth;
    this.maxBuffers = maxBuffers;
    this.maxInline = maxInline;
    this.sends = sends;
    restWords = 2 * Math.max(0, maxBuffers - 1) + (sends ? OPERAND_WORDS : 0);
    allocate(depth);
  }

  /** Replaces the ring, which must be empty, with one that has room for this many requests. */
  public void allocate(int capacity) {
    int slots = capacity <= 1 ? 1 : Integer.highestOneBit(capacity - 1) << 1;
    mask = slots - 1;
    words = new long[Math.multiplyExact(slots, STRIDE)];
    rest = new long[Math.multiplyExact(slots, restWords)];
    notes = new long[sends ? slots : 0];
    inlineData = new byte[Math.multiplyExact(slots, maxInline)];
  }

  /** An empty send queue. */
  public static WorkQueue forSends(int depth, int maxBuffers, int maxInline) {
    return new WorkQueue(depth, maxBuffers, maxInline, true);
  }

  /** An empty receive queue. */
  public static WorkQueue forReceives(int depth, int maxBuffers) {
    return new WorkQueue(depth, maxBuffers, 0, false);
  }

  /**
   * The most requests that it holds, apart from {@linkplain QueuePairContext#addSpareSends spares}.
   */
  public int depth() {
    return depth;
  }

  /** The most buffers in a request. */
  public int maxBuffers() {
    return maxBuffers;
  }

  /** The most inline bytes in a request. */
  public int maxInline() {
    return maxInline;
  }

  /** The sequence number that the next request will have. */
  public long posted() {
    return posted;
  }

  /** The sequence number of the oldest request that has not finished. */
  public long finished() {
    return finished;
  }

  /** How many requests have not finished. */
  public int size() {
    return (int) (posted - finished);
  }

  /** Whether every request has finished. */
  public boolean isEmpty() {
    return posted == finished;
  }

  /** The position of a request. */
  public int at(long sequence) {
    return ((int) sequence & mask) * STRIDE;
  }

  /** The position of the oldest request that has not finished. */
  public int oldest() {
    return at(finished);
  }

  /** The user's id. */
  public long id(int at) {
    return words[at];
  }

  /** All of the next four in one word: length:32 buffer count:16 flags:8 opcode:8. */
  public long header(int at) {
    return words[at + HEADER];
  }

  /** One of {@link Opcodes}. */
  public int opcode(int at) {
    return (int) words[at + HEADER] & 0xFF;
  }

  /** {@link PostFlags} and {@link #INLINE}. */
  public int flags(int at) {
    return (int) words[at + HEADER] >>> 8 & 0xFF;
  }

  /** How many buffers a request has. No buffer is empty. */
  public int bufferCount(int at) {
    return (int) words[at + HEADER] >>> 16;
  }

  /** The length of all its buffers together, or of its inline data. */
  public int length(int at) {
    return (int) (words[at + HEADER] >>> 32);
  }

  /** The address of a buffer, as its region counts addresses. */
  public long bufferAddress(int at, int buffer) {
    return buffer == 0 ? words[at + FIRST_BUFFER] : rest[laterBuffer(at, buffer)];
  }

  /** The local key of a buffer. */
  public int bufferKey(int at, int buffer) {
    return (int) (keyAndLength(at, buffer) >>> 32);
  }

  /** The length of a buffer. That of the first is 0 if a receive has none. */
  public int bufferLength(int at, int buffer) {
    return (int) keyAndLength(at, buffer);
  }

  /** The remote address. */
  public long remoteAddress(int at) {
    return rest[operandsOf(at) + REMOTE_ADDRESS];
  }

  /** The remote key; for a datagram, the Q_Key. */
  public int remoteKey(int at) {
    return (int) (rest[operandsOf(at) + KEY_AND_IMMEDIATE] >>> 32);
  }

  /** The immediate data. */
  public int immediate(int at) {
    return (int) rest[operandsOf(at) + KEY_AND_IMMEDIATE];
  }

  /** See {@link Opcodes}; for a datagram, the {@linkplain AddressDriver#number address handle}. */
  public long firstOperand(int at) {
    return rest[operandsOf(at) + FIRST_OPERAND];
  }

  /** See {@link Opcodes}; for a datagram, the destination queue pair. */
  public long secondOperand(int at) {
    return rest[operandsOf(at) + SECOND_OPERAND];
  }

  /** A word of each send that the driver may use as it likes. */
  public long note(int at) {
    return notes[slotOf(at)];
  }

  /** Sets the driver's own word. */
  public void setNote(int at, long value) {
    notes[slotOf(at)] = value;
  }

  /** The inline data of all requests. */
  public byte[] inlineData() {
    return inlineData;
  }

  /** Where in {@link #inlineData} a request's bytes start. */
  public int inlineOffset(long sequence) {
    return ((int) sequence & mask) * maxInline;
  }

  /** Writes the id and header of a request. */
  public void setHeader(int at, long id, int opcode, int flags, int bufferCount, int length) {
    long[] all = words;
    all[at + HEADER] = (long) length << 32 | (bufferCount << 16 | flags << 8 | opcode);
    all[at] = id;
  }

  /** Says that a plain send has put this many bytes in a receive, which is about to complete. */
  public void setReceived(int at, int length) {
    words[at + HEADER] = (long) length << 32 | QueuePairContext.RECEIVE;
  }

  /** Writes a buffer of a request. */
  public void setBuffer(int at, int buffer, long address, int key, int length) {
    long[] to = buffer == 0 ? words : rest;
    int word = buffer == 0 ? at + FIRST_BUFFER : laterBuffer(at, buffer);
    to[word + 1] = (long) key << 32 | length;
    to[word] = address;
  }

  /** Gives a request one more buffer, and counts it in the header. */
  public void addBuffer(int at, long address, int key, int length) {
    long header = header(at);
    setBuffer(at, (int) header >>> 16, address, key, length);
    words[at + HEADER] = header + ((long) length << 32 | 1 << 16);
  }

  /** Writes the remote side of a send. */
  public void setRemote(int at, long address, int key, int immediate) {
    rest[operandsOf(at) + REMOTE_ADDRESS] = address;
    rest[operandsOf(at) + KEY_AND_IMMEDIATE] = (long) key << 32 | Integer.toUnsignedLong(immediate);
  }

  /** Writes the operands of a send. */
  public void setOperands(int at, long first, long second) {
    rest[operandsOf(at) + FIRST_OPERAND] = first;
    rest[operandsOf(at) + SECOND_OPERAND] = second;
  }

  /** Adds a request of which only the id and header are written so far, and gives its position. */
  public int append(long id, int opcode, int flags, int bufferCount, int length) {
    int at = at(posted++);
    setHeader(at, id, opcode, flags, bufferCount, length);
    return at;
  }

  /** Adds a receive with one buffer. */
  public void appendReceive(long id, long address, int key, int length) {
    long[] all = words;
    int at = at(posted++);
    all[at + FIRST_BUFFER + 1] = (long) key << 32 | length;
    all[at] = id;
    all[at + HEADER] = (long) length << 32 | (length == 0 ? 0 : 1 << 16);
    all[at + FIRST_BUFFER] = address;
  }

  /** Adds the request that was written at {@code at(posted())}. */
  public void publish() {
    posted++;
  }

  /** Removes the oldest request. */
  public void finishOldest() {
    finished++;
  }

  /** Removes this many of the oldest requests. */
  public void finish(int count) {
    finished += count;
  }

  /** Removes every request. */
  public void clear() {
    finished = posted;
  }

  /** Moves the oldest requests to the end of a queue of the same shape, which must have room. */
  public void moveTo(WorkQueue target, int count) {
    for (int i = 0; maxInline > 0 && i < count; i++) {
      int from = at(finished + i);
      if ((flags(from) & INLINE) != 0) {
        System.arraycopy(
            inlineData,
            inlineOffset(finished + i),
            target.inlineData,
            target.inlineOffset(target.posted + i),
            length(from));
      }
    }
    move(target, count, restWords);
  }

  /** As {@link #moveTo} for all the requests, when the target needs only their ids and headers. */
  public void moveHeadersTo(WorkQueue target) {
    move(target, size(), 0);
  }

  private void move(WorkQueue target, int count, int furtherWords) {
    for (int left = count; left > 0; ) {
      int run = Math.min(left, Math.min(slotsToEnd(finished), target.slotsToEnd(target.posted)));
      int from = oldest();
      int to = target.at(target.posted);
      System.arraycopy(words, from, target.words, to, run * STRIDE);
      if (furtherWords > 0) {
        System.arraycopy(rest, restOf(from), target.rest, restOf(to), run * furtherWords);
      }
      finished += run;
      target.posted += run;
      left -= run;
    }
  }

  /** How many requests from this one lie before the end of the ring. */
  public int slotsToEnd(long sequence) {
    return mask + 1 - ((int) sequence & mask);
  }

  private long keyAndLength(int at, int buffer) {
    return buffer == 0 ? words[at + FIRST_BUFFER + 1] : rest[laterBuffer(at, buffer) + 1];
  }

  private int restOf(int at) {
    return slotOf(at) * restWords;
  }

  private int laterBuffer(int at, int buffer) {
    return restOf(at) + 2 * (buffer - 1);
  }

  private int operandsOf(int at) {
    return restOf(at) + restWords - OPERAND_WORDS;
  }

  private static int slotOf(int at) {
    return at >>> 2;
  }
}
