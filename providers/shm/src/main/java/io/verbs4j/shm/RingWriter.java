package io.verbs4j.shm;

import io.verbs4j.linux.Pages;

/** The writing end of a ring of {@link Records}. Positions count bytes and never wrap. */
final class RingWriter {
  static final long FULL = 0;
  private static final int CACHE_LINE_BYTES = 64;
  private static final int SWEEP_BYTES = 1024;
  private static final int MOST_PREPARED_BYTES = 512;

  private final long base;
  private final int capacity;
  private final long consumedWord;
  private long tail;
  private long consumed;
  private long consumedWhenQuiet;
  private long staleDataUntil;
  private long nextSweep;
  private long tailAtLastMessage;

  // Up to this position a record fits and needs no sweep, and the next two fields hold.
  private long plainUntil;
  private long addressShift;
  private int lap;

  // As plainUntil, for a record of one slot, after which no header needs clearing either.
  private long oneSlotUntil;

  RingWriter(long base, int capacity, long consumedWord) {
    this.base = base;
    this.capacity = capacity;
    this.consumedWord = consumedWord;
  }

  long tail() {
    return tail;
  }

  /** How far the reader is known to have come. */
  long consumed() {
    return consumed;
  }

  /** Where to write the body of the next record, or {@link #FULL}. */
  long claim(int bodyBytes) {
    int size = Records.size(bodyBytes);
    if (tail + size > plainUntil && !prepare(size)) {
      return FULL;
    }
    return tail + addressShift + Records.HEADER_BYTES;
  }

  /** Makes the claimed record visible to the reader. */
  void publish(long header) {
    Words.setRelease(pass(header), header | lap);
  }

  /**
   * Writes a whole record, and tells whether there was room. A waiting reader asks for the header's
   * cache line back as soon as it has lost it, so that line is written last and all at once.
   */
  boolean write(long header, long data, int length) {
    long start = tail;
    if (length > Records.SLOT_BYTES - Records.HEADER_BYTES || start >= oneSlotUntil) {
      return claimAndWrite(header, data, length);
    }
    long at = start + addressShift;
    long word = header | lap;
    Words.copy(data, at + Records.HEADER_BYTES, length);
    Words.setRelease(at, word);
    tail = start + Records.SLOT_BYTES;
    return true;
  }

  private boolean claimAndWrite(long header, long data, int length) {
    long body = claim(length);
    if (body == FULL) {
      return false;
    }
    int inFirstLine = CACHE_LINE_BYTES - ((int) body & (CACHE_LINE_BYTES - 1));
    // In a stream the reader is not waiting at this record, and one copy is quicker than two.
    int last = isStreaming() ? length : Math.min(length, inFirstLine);
    long at = pass(header);
    long word = header | lap;
    if (length > last) {
      Words.copy(data + last, body + last, length - last);
    }
    Words.copy(data, body, last);
    Words.setRelease(at, word);
    oneSlotUntil = tail < staleDataUntil ? 0 : plainUntil;
    return true;
  }

  /**
   * Takes the cache lines for an answer from the reader, while the program works on the message
   * that has come. It expects an answer as long as the last, and does nothing if the last message
   * had none.
   */
  void prepareForAnswer() {
    long answered = tail - tailAtLastMessage;
    tailAtLastMessage = tail;
    if (answered != 0 && tail < plainUntil) {
      Words.set(tail + addressShift, 0);
      if (tail < staleDataUntil) {
        prepareFurtherLines(answered);
      }
    }
  }

  /** Whether anything has been written since {@link #prepareForAnswer}. */
  boolean hasAnswered() {
    return tail != tailAtLastMessage;
  }

  /** Up to the line of the next header, which will need clearing. */
  private void prepareFurtherLines(long size) {
    if (size <= MOST_PREPARED_BYTES && tail + size < plainUntil) {
      long last = tail + size + addressShift;
      for (long line = ((tail + addressShift) | (CACHE_LINE_BYTES - 1)) + 1;
          line <= last;
          line += CACHE_LINE_BYTES) {
        Words.set(line, 0);
      }
    }
  }

  /** Moves past the record that was claimed, and returns its address. */
  private long pass(long header) {
    long at = tail + addressShift;
    int size = Records.size(Records.bodyBytes(header));
    tail += size;
    // Where the last lap left data and not a header, the data could pass for the next header.
    if (tail < staleDataUntil) {
      Words.set(base + offset(), 0);
    }
    if (size > Records.SLOT_BYTES) {
      staleDataUntil = tail + capacity;
      oneSlotUntil = 0;
    }
    return at;
  }

  /**
   * Takes the next cache lines back from the reader all at once. Left to the records, which lie
   * many stores apart, the processor would wait for each line in turn.
   */
  private void sweep(int size) {
    nextSweep = (tail + size + SWEEP_BYTES) & -SWEEP_BYTES;
    long start = nextSweep + SWEEP_BYTES;
    // Only in a stream: in a ping-pong this would take away the lines that the reader is about to
    // poll.
    if (size <= SWEEP_BYTES / 4 && isStreaming() && start + SWEEP_BYTES - consumed <= capacity) {
      long first = base + (start & (capacity - 1));
      for (int line = 0; line < SWEEP_BYTES; line += CACHE_LINE_BYTES) {
        Words.set(first + line, 0);
      }
    }
  }

  /** Reads how far the reader has come, which may cost the reader a cache miss. */
  void refresh() {
    accept(Words.getAcquire(consumedWord));
  }

  /** Frees the ring's pages, which then hold zeros, if the reader has taken every record. */
  boolean trim() {
    refresh();
    if (consumed == tail) {
      Pages.discardShared(base, capacity);
    }
    return consumed == tail;
  }

  /**
   * Notes that the ring in the other direction is empty, so that acknowledgements that come later
   * are no older than the current one.
   */
  void noteQuiet() {
    consumedWhenQuiet = consumed;
  }

  /** Takes the low half of the reader's position, from a record that came the other way. */
  void acknowledge(int lowHalf) {
    // A record that has waited while gigabytes passed could be taken for a newer one.
    if (tail - consumedWhenQuiet < Integer.MAX_VALUE) {
      accept(consumed + (lowHalf - (int) consumed));
    }
  }

  private void accept(long position) {
    if (position > consumed && position <= tail) {
      consumed = position;
    }
  }

  /**
   * Makes room for a record, if it can, and works out how far later records can go without this
   * check.
   */
  private boolean prepare(int size) {
    int toEnd = capacity - offset();
    int needed = size > toEnd ? toEnd + size : size;
    if (!hasRoom(needed)) {
      refresh();
      if (!hasRoom(needed)) {
        return false;
      }
    }
    enterLap();
    if (size > toEnd) {
      publish(Records.header(Records.PADDING, false, toEnd - Records.HEADER_BYTES, 0));
      enterLap();
    }
    if (tail + size > nextSweep) {
      sweep(size);
    }
    long lapEnd = tail - offset() + capacity;
    plainUntil = Math.min(Math.min(lapEnd, nextSweep), consumed + capacity - Records.SLOT_BYTES);
    return true;
  }

  private void enterLap() {
    lap = Records.lap(tail, capacity);
    addressShift = base + offset() - tail;
  }

  private boolean isStreaming() {
    return tail - consumed > SWEEP_BYTES / 2;
  }

  // Allow one slot more, whose header may need clearing.
  private boolean hasRoom(int size) {
    return tail + size + Records.SLOT_BYTES - consumed <= capacity;
  }

  private int offset() {
    return (int) tail & (capacity - 1);
  }
}
