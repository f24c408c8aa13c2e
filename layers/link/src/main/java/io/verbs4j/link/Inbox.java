package io.verbs4j.link;

import static io.verbs4j.link.Frames.HEADER_BYTES;
import static io.verbs4j.link.Frames.violation;

import io.verbs4j.RdmaException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The records that have arrived, in frames and in rings, which are read in place and in order.
 * Every length from the peer is checked.
 */
public final class Inbox {
  // Enough for the records in frames, the runs of ring records between them, and the points where a
  // ring wraps or is left.
  private static final int MOST_RUNS = 64;
  private static final int IN_RING = -1;
  private static final int RING_LEFT = -2;

  /** One record in a frame, records in a ring, or the point at which a ring was left. */
  private static final class Run {
    Block block;
    int type;
    int start;
    int end;

    Run(Block block) {
      this.block = block;
    }
  }

  private final Blocks blocks;
  private final CreditLedger ledger;
  private final Block frames;
  private final int window;
  private final Run[] runs = new Run[MOST_RUNS];
  private int head;
  private int size;
  private int framesHeld;

  private @Nullable Block granted;
  private @Nullable Block ring;
  private long ringsBytes;
  private long enteredAt;
  private long written;
  private long read;
  private long reported;
  private long reportAt = Long.MAX_VALUE;
  private long wholeReportAt;
  private int ringPayload;
  private long payload;

  private boolean inRecord;
  private Block block;
  private int type;
  private int at;
  private int end;

  Inbox(Block frames, Blocks blocks, CreditLedger ledger, int window) {
    this.frames = frames;
    this.blocks = blocks;
    this.ledger = ledger;
    this.window = window;
    block = frames;
    Arrays.setAll(runs, _ -> new Run(frames));
  }

  /** Whether there is a record. The methods below describe the oldest. */
  @SuppressWarnings("ReferenceEquality") // Storing a reference costs a collector barrier.
  boolean next() throws RdmaException {
    while (!inRecord && size > 0) {
      Run run = run(head);
      if (block != run.block) {
        block = run.block;
      }
      type = run.type;
      at = run.start;
      end = run.end;
      if (type == IN_RING) {
        int header = block.view().getInt(at);
        at += HEADER_BYTES;
        if ((header & 0xFFF_FFFF) > end - at) {
          throw violation("a record runs past what has been written");
        }
        type = header >>> 28;
        end = at + (header & 0xFFF_FFFF);
      }
      inRecord = true;
      if (type == Frames.PADDING) {
        release();
      }
    }
    return inRecord;
  }

  /** The record's type. */
  public int type() {
    return type;
  }

  /** The memory that holds the record. */
  public Block block() {
    return block;
  }

  /** Where the record's unread part starts. */
  public int offset() {
    return at;
  }

  /** The length of the record's unread part. */
  public int remaining() {
    return end - at;
  }

  /** Reads 8 bytes of the record, which must have them. */
  public long takeWord() {
    at += Long.BYTES;
    return block.view().getLong(at - Long.BYTES);
  }

  /** Copies and drops the oldest record if it is a whole message in a frame, and fits; else -1. */
  int takeAlone(Object memory, long offset, long capacity) {
    Run run = run(head);
    int length = run.end - run.start;
    if (size == 0 || run.type != Frames.WHOLE || inRecord || length > capacity) {
      return -1;
    }
    Cursor.copy(frames, run.start, memory, offset, length);
    dropFrame(run);
    return length;
  }

  private void dropFrame(Run run) {
    framesHeld--;
    ledger.release(run.start / Frames.FRAME_BYTES);
    pop();
  }

  void skip(int bytes) {
    at += bytes;
  }

  void release() {
    Run run = run(head);
    inRecord = false;
    if (run.type != IN_RING) {
      dropFrame(run);
      return;
    }
    read += Frames.aligned(end) - run.start;
    run.start = Frames.aligned(end);
    reportAt = Math.min(reportAt, reported + block.size() / 4);
    if (run.start == run.end) {
      pop();
    }
  }

  /** Whether every record that has arrived has been released. */
  public boolean isEmpty() {
    return size == 0;
  }

  /** The payload of all records so far, if the peer is honest. */
  long payload() {
    return payload;
  }

  void addFrame(int recordType, int start, int length) throws RdmaException {
    if (framesHeld == Frames.SLOTS - Frames.FOR_CONTROL) {
      throw violation("it sent data without credit");
    }
    add(frames, recordType, start + HEADER_BYTES, start + length);
    framesHeld++;
    payload += Frames.isPayload(recordType) ? length - HEADER_BYTES : 0;
  }

  /** Takes the counts of a control frame, and tells whether they bring records. */
  boolean addWritten(int position, int payloadCount) throws RdmaException {
    int bytes = position - (int) written;
    int more = payloadCount - ringPayload;
    if (bytes == 0) {
      return false;
    }
    Block current = ring;
    if (current == null
        || (bytes & 3) != 0
        || more < 0
        || more > bytes
        || bytes > current.size() - (written - Math.max(read, enteredAt))) {
      throw violation("it claims to have written " + bytes + " bytes, for which it had no space");
    }
    int start = (int) ((written - enteredAt) % current.size());
    int toEnd = Math.min(bytes, current.size() - start);
    addToRing(current, start, start + toEnd);
    if (toEnd < bytes) {
      addToRing(current, 0, bytes - toEnd);
    }
    written += bytes;
    ringPayload = payloadCount;
    payload += more;
    return true;
  }

  /** Allocates a ring for the peer to write to, or returns null if there is no memory for it. */
  @Nullable Block grant(long bytes) throws RdmaException {
    if (granted != null || bytes <= 0 || bytes > window || bytes % 64 != 0) {
      throw violation("it asked for a ring of " + bytes + " bytes, or for two");
    }
    try {
      // An honest peer at least doubles each request, up to the window, so its rings stay below
      // three windows.
      granted = ringsBytes + bytes > 3L * window ? null : blocks.take((int) bytes, true);
    } catch (RdmaException _) {
      // The peer then asks for a smaller ring, or sends in frames.
    }
    ringsBytes += granted == null ? 0 : bytes;
    return granted;
  }

  void move(boolean toGranted) throws RdmaException {
    if (toGranted ? granted == null : ring == null) {
      throw violation("it moved from, or to, a ring that it does not have");
    }
    if (ring != null) {
      add(ring, RING_LEFT, 0, 0);
      freeLeftRings();
    }
    ring = toGranted ? granted : null;
    granted = toGranted ? null : granted;
    enteredAt = written;
  }

  void reportWhenRead() {

    wholeReportAt = written;
  }

  boolean isReportDue() {
    return read >= reportAt;
  }

  /**
   * Returns how much of the rings has been read, and records that a frame is about to tell the
   * peer.
   */
  int report() {
    reported = read;
    reportAt = read < wholeReportAt ? wholeReportAt : Long.MAX_VALUE;
    return (int) read;
  }

  @SuppressWarnings("ReferenceEquality")
  private void addToRing(Block ring, int start, int stop) throws RdmaException {
    Run last = size == 0 ? null : run(head + size - 1);
    if (last != null && last.block == ring && last.end == start) {
      last.end = stop;
    } else {
      add(ring, IN_RING, start, stop);
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private void add(Block memory, int runType, int start, int stop) throws RdmaException {
    if (size == MOST_RUNS) {
      throw violation("it changed rings too often");
    }
    Run run = run(head + size++);
    if (run.block != memory) {
      run.block = memory;
    }
    run.type = runType;
    run.start = start;
    run.end = stop;
  }

  private void pop() {
    head = --size == 0 ? 0 : head + 1;
    if (size > 0) {
      freeLeftRings();
    }
  }

  private void freeLeftRings() {
    Run run = run(head);
    if (run.type == RING_LEFT) {
      ringsBytes -= run.block.size();
      pop();
      blocks.give(run.block);
    }
  }

  private Run run(int index) {
    return runs[index & (MOST_RUNS - 1)];
  }
}
