package io.verbs4j.link;

/** Turns messages of any length, and the bytes of a stream, into a link's records. */
public final class MessageWriter {
  /** A message of up to this length is taken whole or not at all, if a ring can hold it. */
  private static final int LONGEST_WHOLE = 16 << 10;

  private static final int LONGEST_PLACING = 1 << 20;

  private final Link link;
  private final Outbox out;
  private final Reply pull;
  private final long[] length = new long[1];
  private final Cursor nothing = new Cursor().over(new byte[0], 0, 0);
  private final Cursor kept = new Cursor();
  private boolean keeping;
  private boolean keptHasBegun;
  private long placed;

  MessageWriter(Link link, Outbox out, Reply pull) {
    this.link = link;
    this.out = out;
    this.pull = pull;
  }

  /**
   * Starts a message, or does nothing. If it has started and the source has bytes left, {@link
   * #goOn} must follow.
   */
  public boolean tryBegin(Cursor source) {
    return !keeping && begin(source);
  }

  /**
   * The fast path: sends a short message from an array, buffer or segment, if it can leave at once
   * in one frame.
   */
  public boolean trySendAtOnce(Object memory, long offset, long length) {
    return !keeping && out.trySendAlone(Frames.WHOLE, memory, offset, length);
  }

  private boolean begin(Cursor source) {
    long bytes = source.remaining();
    if (goesWhole(bytes)) {
      boolean taken = out.tryPut(Frames.WHOLE, Outbox.NO_HEAD, 0, source);
      // The attempt may have shown that no ring can be had. The message must then go in parts, or
      // its sender would wait for ever.
      if (taken || goesWhole(bytes)) {
        return taken;
      }
    }
    if (!tryAnnounce(Frames.BEGIN, bytes)) {
      return false;
    }
    goOn(source);
    return true;
  }

  private boolean goesWhole(long bytes) {
    return bytes <= Frames.BODY_BYTES
        || (bytes <= LONGEST_WHOLE && !out.fitsInFrames(bytes) && out.canHold((int) bytes));
  }

  /**
   * Takes as much as fits of the message that has been started. If the source throws, the link
   * ends.
   */
  public void goOn(Cursor source) {
    try {
      out.putAll(Frames.PART, source);
    } catch (RuntimeException | Error e) {
      link.brokeDown(e);
      throw e;
    }
  }

  /**
   * Takes a whole message, unless an earlier one is still kept. The part that cannot leave yet is
   * kept on the heap, for later polls to send.
   */
  public boolean tryKeep(Cursor source) {
    if (keeping) {
      return false;
    }
    keptHasBegun = begin(source);
    if (!keptHasBegun || source.remaining() > 0) {
      try {
        Block rest = Block.onHeap(Math.toIntExact(source.remaining()));
        source.copyTo(rest, 0, rest.size());
        kept.over(rest.segment(), 0, rest.size());
      } catch (RuntimeException | Error e) {
        if (keptHasBegun) {
          link.brokeDown(e);
        }
        throw e;
      }
      keeping = true;
    }
    return true;
  }

  /**
   * Whether part of a message is kept on the heap. Until that has gone, the writer takes nothing
   * else.
   */
  public boolean isKeeping() {
    return keeping;
  }

  /** Whether {@link #tryKeep} would take a message, and {@link #write} some bytes. */
  public boolean isWritable() {
    return !keeping && out.hasSpace();
  }

  /**
   * Takes as many of a stream's bytes as fit. If the source throws part of the way, the link ends.
   */
  public void write(Cursor source) {
    long bytes = source.remaining();
    try {
      if (!keeping) {
        out.putAll(Frames.BYTES, source);
      }
    } catch (RuntimeException | Error e) {
      if (source.remaining() < bytes) {
        link.brokeDown(e);
      }
      throw e;
    }
  }

  /**
   * Offers a message that stays in its {@linkplain Cursor#lend lent} source until it is received.
   */
  public boolean tryOffer(Cursor source) {
    if (isKeeping() || !tryAnnounce(Frames.OFFER, source.remaining())) {
      return false;
    }
    pull.expect();
    placed = 0;
    return true;
  }

  /** Goes on with the message that was offered, and tells whether all of it has been posted. */
  public boolean tryHandOver(Cursor source) {
    if (!pull.hasArrived()) {
      return false;
    }
    if (!pull.isGranted()) {
      goOn(source);
      return source.remaining() == 0;
    }
    while (source.remaining() > 0) {
      int piece = (int) Math.min(source.remaining(), LONGEST_PLACING);
      if (!out.tryPlace(source, piece, pull.value() + placed, pull.key())) {
        return false;
      }
      placed += piece;
    }
    return out.tryPut(Frames.PLACED, Outbox.NO_HEAD, 0, nothing);
  }

  /** Sends as much as fits of the kept message, and tells whether that finished it. */
  boolean sendKept() {
    if (!keeping) {
      return false;
    }
    if (keptHasBegun) {
      goOn(kept);
    } else {
      keptHasBegun = begin(kept);
    }
    keeping = !keptHasBegun || kept.remaining() > 0;
    if (!keeping) {
      kept.clear();
    }
    return !keeping;
  }

  private boolean tryAnnounce(int type, long bytes) {
    length[0] = bytes;
    return out.tryPut(type, length, 1, nothing);
  }
}
