package io.verbs4j.link;

import static io.verbs4j.link.Frames.SLOTS;

import io.verbs4j.RdmaException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/**
 * Numbers a link's requests and frames, and keeps the credits of both ends.
 *
 * <p>A post that an {@link Error} cuts short may have taken effect, so it can be neither repeated
 * nor left out. It ends the link.
 */
public final class CreditLedger {
  private static final int SIGNAL_EVERY = 16;
  // One step posts up to four requests after it has checked for space, and closing posts four more.
  private static final int SPARE_REQUESTS = 8;

  private final Wire wire;
  private final Consumer<Error> onCutShort;
  private final ByteBuffer frames;
  private final int[] released = new int[SLOTS];
  private int releasedCount;
  private int credits = SLOTS;
  private int owed;
  private long posted;
  private long completed;
  private long lentUntil;
  private long sent;
  private long acknowledged;
  private long arrived;
  private boolean stopped;

  CreditLedger(Wire wire, Consumer<Error> onCutShort) {
    this.wire = wire;
    this.onCutShort = onCutShort;
    frames = wire.frames().view();
  }

  /** How many frames have come from the peer. */
  public long arrived() {
    return arrived;
  }

  /** The id for a request of the layer's own, which is also the number of requests so far. */
  public long nextId() {
    return posted;
  }

  /** Counts a request that the layer has posted with {@link #nextId}. It must be signalled. */
  public void markPosted() {
    posted++;
  }

  /** Ends the link, since an error has cut a post short, and returns that error. */
  public Error cutShort(Error cause) {
    onCutShort.accept(cause);
    return cause;
  }

  /** Whether so many requests have succeeded. The last of them must be a signalled one. */
  public boolean hasCompleted(long requests) {
    return completed >= requests;
  }

  /** Whether the send queue takes one more request. */
  public boolean hasPlace() {
    return !stopped && posted - completed < Frames.DEPTH - SPARE_REQUESTS;
  }

  /** Whether a frame can be sent with this many credits still left afterwards. */
  boolean maySend(int reserve) {
    return credits > reserve && hasPlace();
  }

  boolean isLending() {
    return completed < lentUntil;
  }

  long sent() {
    return sent;
  }

  long acknowledged() {
    return acknowledged;
  }

  /**
   * The offset at which the next frame is built. The slot is free: its last frame has arrived, or
   * no credit would be left.
   */
  int start() {
    return (SLOTS + ((int) sent & (SLOTS - 1))) * Frames.FRAME_BYTES;
  }

  void send(int kind, int length, boolean signalled, boolean more) {
    int start = start();
    frames.putInt(start, kind | owed << 8 | (int) arrived << 16);
    try {
      wire.send(posted, start, length, signalled || isSignalDue(), more);
    } catch (Error e) {
      throw cutShort(e);
    }
    posted++;
    sent++;
    credits--;
    owed = 0;
    repost();
  }

  void write(Block source, long offset, int length, long address, int key, boolean lent) {
    try {
      wire.write(posted, source, offset, length, address, key, lent || isSignalDue());
    } catch (Error e) {
      throw cutShort(e);
    }
    posted++;
    lentUntil = lent ? posted : lentUntil;
  }

  void push() {
    try {
      wire.push();
    } catch (Error e) {
      throw cutShort(e);
    }
  }

  void probe(Terms peer) {
    try {
      wire.probe(posted, peer);
    } catch (Error e) {
      throw cutShort(e);
    }
    posted++;
  }

  void completed(long id) {
    completed = id + 1;
  }

  /** Takes the header of a frame that has arrived. */
  void arrive(int header) throws RdmaException {
    arrived++;
    credits += header >>> 8 & 0xFF;
    long count = acknowledged + (char) ((header >>> 16) - (int) acknowledged);
    if (credits > SLOTS || count > sent) {
      throw Frames.violation("it returned credits that were not spent");
    }
    acknowledged = count;
  }

  /**
   * Frees a receive slot. Its receive is posted only after the next frame is sent, since the peer
   * is waiting for that frame.
   */
  void release(int slot) {
    released[releasedCount++] = slot;
  }

  boolean owesCredits() {
    return owed + releasedCount >= Frames.QUANTUM;
  }

  void repost() {
    for (; releasedCount > 0; owed++) {
      try {
        wire.receive(released[--releasedCount]);
      } catch (Error e) {
        throw cutShort(e);
      }
    }
  }

  void stop() {
    stopped = true;
  }

  boolean isStopped() {
    return stopped;
  }

  private boolean isSignalDue() {
    return (posted & (SIGNAL_EVERY - 1)) == SIGNAL_EVERY - 1;
  }
}
