package io.verbs4j.link;

import static io.verbs4j.link.Frames.FOR_CONTROL;
import static io.verbs4j.link.Frames.FRAME_BYTES;
import static io.verbs4j.link.Frames.HEADER_BYTES;

import io.verbs4j.RdmaException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a link. A record goes in a frame of its own while that is quickest, and
 * otherwise to the peer's ring. Records leave at the next {@link #flush} at the latest, or if
 * credits have run out, at the poll that brings more.
 */
public final class Outbox {
  static final long[] NO_HEAD = {};

  // A ring is asked for once this many writes within a tick were too long for one frame.
  private static final int SPLITS_WORTH_A_RING = 8;

  private final RingSizing sizing;
  private final Wire wire;
  private final CreditLedger ledger;
  private final ControlFrames controls;
  private final RemoteRing ring;
  private final Block frames;
  private int openType;
  private int filled;
  private int splits;
  private long waitedAt = -1;

  Outbox(Wire wire, Blocks blocks, CreditLedger ledger, ControlFrames controls, RemoteRing ring) {
    this.wire = wire;
    this.ledger = ledger;
    this.controls = controls;
    this.ring = ring;
    frames = wire.frames();
    sizing = new RingSizing(blocks, ledger, ring, controls);
  }

  /** Takes a record of some header words and all of the source, in one piece, or takes nothing. */
  public boolean tryPut(int type, long[] head, int words, Cursor source) {
    int length = (int) source.remaining();
    int start = HEADER_BYTES + words * Long.BYTES;
    seal(true);
    if (start + length > FRAME_BYTES || !mayOpenFrame()) {
      return tryPutInRing(type, head, words, source, length);
    }
    int at = ledger.start();
    for (int i = 0; i < words; i++) {
      frames.view().putLong(at + HEADER_BYTES + i * Long.BYTES, head[i]);
    }
    source.copyTo(frames, at + start, length);
    openType = type;
    filled = start + length;
    return true;
  }

  /** Sends a record at once in a frame of its own, if it fits and nothing is ahead of it. */
  boolean trySendAlone(int type, Object memory, long offset, long length) {
    if (length > Frames.BODY_BYTES || filled > 0 || !mayOpenFrame()) {
      return false;
    }
    Cursor.copy(memory, offset, frames, ledger.start() + HEADER_BYTES, (int) length);
    ledger.send(type, HEADER_BYTES + (int) length, false, false);
    return true;
  }

  /**
   * Sends a record of one word and a whole segment at once in a frame of its own, if it fits and
   * nothing is ahead of it.
   */
  public boolean trySendAlone(int type, long word, MemorySegment data) {
    long length = data.byteSize();
    int start = HEADER_BYTES + Long.BYTES;
    if (length > FRAME_BYTES - start || filled > 0 || !mayOpenFrame()) {
      return false;
    }
    int at = ledger.start();
    frames.view().putLong(at + HEADER_BYTES, word);
    MemorySegment.copy(data, 0, frames.segment(), at + start, length);
    ledger.send(type, start + (int) length, false, false);
    return true;
  }

  /**
   * Whether {@link #tryPut} would take a record of this size. If not, this asks the peer for a
   * larger ring.
   */
  public boolean reserve(int bytes) {
    boolean fits = ring.hasSpaceFor(bytes);
    if (!fits) {
      countWait();
      sizing.grow(bytes);
      flush();
    }
    return fits;
  }

  /** Why no ring can be had for a record of so many bytes, or null if one can. */
  public @Nullable RdmaException shortageFor(int bytes) {
    return bytes <= Frames.BODY_BYTES || sizing.canHold(bytes) ? null : sizing.shortage();
  }

  /**
   * Writes bytes of a {@linkplain Cursor#lend lent} source straight to the address that the peer
   * has named, ahead of any later record. Returns false if the send queue is full.
   */
  public boolean tryPlace(Cursor source, int length, long address, int key) {
    return ledger.hasPlace() && ring.place(source, length, address, key);
  }

  /** Whether the device may still read memory that was lent. */
  public boolean isLending() {
    return ledger.isLending();
  }

  /** Sends all that it can. */
  public void flush() {
    seal(false);
    if (controls.isDue()) {
      controls.sendDue();
    }
    ledger.push();
  }

  /** Flushes, and tells whether the layer may post one request of its own. */
  public boolean canPost() {
    flush();
    return ledger.hasPlace();
  }

  /** Whether something is left for a later flush or poll to send. */
  public boolean hasUnsent() {
    return (filled > 0 || controls.isDue()) && !ledger.isStopped();
  }

  /** Whether credits are running low, so that a poll is likely to bring some. */
  public boolean isShortOfCredits() {
    return !ledger.maySend(FOR_CONTROL);
  }

  /** The number of the frame that will announce the last record taken so far. */
  long lastFrame() {
    return ledger.sent() + (filled > 0 || ring.unnoticed() > 0 ? 1 : 0);
  }

  boolean hasSpace() {
    return ring.size() > 0 ? ring.hasSpaceFor(ring.pieceBytes()) : mayOpenFrame();
  }

  /** Whether so many bytes could leave now in frames alone, behind one more frame. */
  boolean fitsInFrames(long bytes) {
    long count = 2 + bytes / Frames.BODY_BYTES;
    return count < Frames.SLOTS && ring.size() == 0 && ledger.maySend(FOR_CONTROL + (int) count);
  }

  /** Takes as much of a source as fits, in records of any length. */
  void putAll(int type, Cursor source) {
    while (source.remaining() > 0) {
      if (!putSome(type, source)) {
        countWait();
        sizing.grow(source.remaining());
        return;
      }
    }
  }

  void tick() {
    splits = 0;
    seal(false);
    sizing.tick();
  }

  void settle() {
    seal(true);
    sizing.settle();
  }

  /** Starts with the window that both ends have agreed on. */
  void begin(int windowBytes) {
    sizing.begin(windowBytes);
  }

  /** Takes the peer's answer to a request for a ring. */
  void takeGrant(ByteBuffer frames, int at) throws RdmaException {
    sizing.takeGrant(frames, at);
  }

  boolean isChangingRing() {
    return sizing.isUnsettled();
  }

  boolean needsTicks() {
    return sizing.needsTicks();
  }

  /** Whether a ring that takes a record of this size can be had. */
  boolean canHold(int bytes) {
    return sizing.canHold(bytes);
  }

  private boolean putSome(int type, Cursor source) {
    long left = source.remaining();
    if (filled > 0 && (openType != type || left > FRAME_BYTES - filled)) {
      seal(true);
    }
    if (filled == 0 && ring.size() > 0 && (left > Frames.BODY_BYTES || !mayOpenFrame())) {
      return putPiece(type, source);
    }
    if (filled == 0) {
      if (!mayOpenFrame()) {
        return false;
      }
      openType = type;
      if (left > Frames.BODY_BYTES && ++splits >= SPLITS_WORTH_A_RING) {
        sizing.grow(left);
      }
    }
    int start = Math.max(filled, HEADER_BYTES);
    int length = (int) Math.min(left, FRAME_BYTES - start);
    source.copyTo(frames, ledger.start() + start, length);
    filled = start + length;
    return true;
  }

  private boolean putPiece(int type, Cursor source) {
    int piece = ring.pieceBytes();
    int most = (int) Math.min(source.remaining(), piece);
    if (source.remaining() > ring.size() / 2) {
      sizing.grow(source.remaining());
    }
    if (!ring.tryPut(type, NO_HEAD, 0, source, Math.min(most, piece / 2), most)) {
      return false;
    }
    if (ring.unnoticed() >= piece) {
      flush();
    }
    return true;
  }

  private boolean tryPutInRing(int type, long[] head, int words, Cursor source, int length) {
    int bytes = words * Long.BYTES + length;
    if (bytes <= RemoteRing.longestRecord(ring.size())
        && ring.tryPut(type, head, words, source, length, length)) {
      return true;
    }
    countWait();
    sizing.grow(bytes);
    return false;
  }

  /** A sender that waits tries again and again. That is one wait, until something has left. */
  private void countWait() {
    long progress = lastFrame() + ring.written();
    if (progress != waitedAt && !ledger.isStopped()) {
      waitedAt = progress;
      wire.countCreditWait();
    }
  }

  /** A frame may not overtake records that the peer has yet to be told of. */
  private boolean mayOpenFrame() {
    return ledger.maySend(FOR_CONTROL) && ring.unnoticed() == 0;
  }

  /**
   * Sends the frame that is being filled. Its credit and its place in the send queue were reserved
   * when it was opened.
   */
  private void seal(boolean more) {
    if (filled > 0 && !ledger.isStopped()) {
      ledger.send(openType, filled, false, more);
      filled = 0;
    }
  }
}
