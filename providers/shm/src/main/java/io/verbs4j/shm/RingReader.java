package io.verbs4j.shm;

/** The reading end of a ring of {@link Records}. No header can lead it outside the ring. */
final class RingReader {
  static final long EMPTY = 0;
  private static final long MALFORMED = Records.header(Records.MALFORMED, false, 0, 0);

  private final long base;
  private final long end;
  private final int capacity;
  private final long consumedWord;
  private long head;
  private long published;

  // The address of the next header, and the lap mark that a valid header there has.
  private long address;
  private int lap;

  RingReader(long base, int capacity, long consumedWord) {
    this.base = base;
    end = base + capacity;
    this.capacity = capacity;
    this.consumedWord = consumedWord;
    enterLap();
  }

  long head() {
    return head;
  }

  /** The header of the next record, or {@link #EMPTY}. */
  long peek() {
    long header = load();
    if (Records.kind(header) != Records.PADDING) {
      return header;
    }
    advance(header);
    header = load();
    return Records.kind(header) == Records.PADDING ? MALFORMED : header;
  }

  /**
   * The word where the next header goes, unchecked. It is a header if it has the current {@link
   * #lap}.
   */
  long glimpse() {
    return Words.getAcquire(address);
  }

  int lap() {
    return lap;
  }

  /** The bytes from the next record to the end of the ring, beyond which no record may go. */
  int bytesToEnd() {
    return (int) (end - address);
  }

  /** Moves past records of this total size. */
  void skip(int bytes) {
    head += bytes;
    address += bytes;
    if (address == end) {
      enterLap();
    }
  }

  /** The address of the body of the record that was peeked at. */
  long body() {
    return address + Records.HEADER_BYTES;
  }

  void advance(long header) {
    skip(Records.size(Records.bodyBytes(header)));
  }

  /** Gives the records that were passed back to the writer, and tells whether there were any. */
  boolean release() {
    if (published == head) {
      return false;
    }
    published = head;
    Words.setRelease(consumedWord, head);
    return true;
  }

  private long load() {
    long header = glimpse();
    if ((header & Records.LAP_MASK) != lap()) {
      return EMPTY;
    }
    return Records.size(Records.bodyBytes(header)) <= bytesToEnd() ? header : MALFORMED;
  }

  private void enterLap() {
    address = base;
    lap = Records.lap(head, capacity);
  }
}
