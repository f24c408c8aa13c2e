package io.verbs4j.link;

import io.verbs4j.RdmaException;
import org.jspecify.annotations.Nullable;

/** Turns a link's records back into messages, or into a stream that ignores where they end. */
public final class MessageReader {
  /** From {@link #next}: no message has begun to arrive. */
  public static final int NOTHING_YET = -2;

  /** From {@link #next} and {@link #read}: the peer has finished, and all has been read. */
  public static final int END = -1;

  private static final long NONE = -1;

  private enum Offer {
    NO,
    UNANSWERED,
    TO_BE_PLACED
  }

  private final Link link;
  private final Inbox in;
  private final long maxMessageBytes;
  // How many bytes of the oldest message are still to be taken from the inbox.
  private long left = NONE;
  private boolean inPart;
  private Offer offer = Offer.NO;
  private long taken;
  // A heap copy of the start of a message that is too long to wait in the inbox.
  private @Nullable Block gathered;
  private int gatheredStart;
  private int gatheredEnd;

  MessageReader(Link link, Inbox in, long maxMessageBytes) {
    this.link = link;
    this.in = in;
    this.maxMessageBytes = maxMessageBytes;
  }

  /** Whether a read would give data, the end, or a failure. */
  public boolean isReadable() {
    return !in.isEmpty() || !link.mayBringMore() || (gathered != null && left == 0);
  }

  /** Whether a read would give the end or a failure, with no data in front of it. */
  public boolean isExhausted() {
    return link.isAborted() || (in.isEmpty() && !link.mayBringMore());
  }

  /** Whether the peer has finished, and all that it sent has been read. */
  public boolean isAtEnd() {
    return link.hasPeerFinished() && !link.isAborted() && in.isEmpty() && left == NONE;
  }

  /** The unread length of the next message, {@link #NOTHING_YET} or {@link #END}. */
  public long next() throws RdmaException {
    if (link.isAborted() || (left == NONE && !begin())) {
      checkMoreCanCome();
      return link.hasPeerFinished() ? END : NOTHING_YET;
    }
    return left + gatheredEnd - gatheredStart;
  }

  /** Whether nothing has come that {@link #next} would report. */
  public boolean isWaiting() {
    return left == NONE && !isReadable();
  }

  /**
   * The fast path: receives a short message into an array, buffer or segment, if it is waiting
   * whole in one frame.
   *
   * @return its length, or -1 if the caller must use {@link #next}
   */
  public int tryTakeAtOnce(Object memory, long offset, long capacity) {
    int length =
        left != NONE || link.isAborted()
            ? -1
            : in.takeAlone(memory, offset, Math.min(capacity, maxMessageBytes));
    if (length >= 0) {
      taken += length;
      link.returnCredits();
    }
    return length;
  }

  /** How many bytes a stream could read now. If a message waits at the sender, this asks for it. */
  public long available() throws RdmaException {
    if (!link.isAborted() && (left != NONE || begin())) {
      declineOffer();
    }
    long waiting = in.isEmpty() ? 0 : Math.max(0, in.payload() - taken);
    return link.isAborted() ? 0 : waiting + gatheredEnd - gatheredStart;
  }

  /** Whether the next message waits at the sender. */
  public boolean isOffered() {
    return offer == Offer.UNANSWERED;
  }

  /**
   * Asks the peer to write the offered message to an address. {@link #take} then copies nothing.
   */
  public void pullTo(long address, int key) {
    offer = Offer.TO_BE_PLACED;
    link.answerOffer(true, address, key);
  }

  /**
   * Whether all of the next message has arrived. If not, the part that has moves to the heap, so
   * that the peer can send the rest.
   */
  public boolean gather() throws RdmaException {
    if (gathered == null && available() >= left) {
      return true;
    }
    if (gathered == null) {
      gathered = Block.onHeap(Math.toIntExact(left));
    }
    long before = left;
    try {
      return takeArrived(new Cursor().over(gathered.view(), gatheredEnd, left));
    } finally {
      gatheredEnd += (int) (before - left);
    }
  }

  /** Copies what has arrived of the next message; true if that ends it. */
  public boolean take(Cursor target) throws RdmaException {
    if ((gathered != null && !takeGathered(gathered, target)) || !takeArrived(target)) {
      return false;
    }
    left = NONE;
    return true;
  }

  /** Copies what has arrived, across messages; returns how much that was, or {@link #END}. */
  public int read(Cursor target) throws RdmaException {
    long ring = target.remaining();
    try {
      long next = NOTHING_YET;
      while (target.remaining() > 0 && (next = next()) >= 0) {
        if (!take(target)) {
          break;
        }
      }
      return next == END && target.remaining() == ring ? END : (int) (ring - target.remaining());
    } catch (RdmaException e) {
      if (target.remaining() == ring) {
        throw e;
      }
      // Returns the data that was read before the failure. The next read throws.
      return (int) (ring - target.remaining());
    }
  }

  private boolean begin() throws RdmaException {
    if (!link.nextRecord()) {
      return false;
    }
    int type = in.type();
    long length = in.remaining();
    inPart = type == Frames.WHOLE || type == Frames.BYTES;
    if (!inPart) {
      boolean announces = (type == Frames.BEGIN || type == Frames.OFFER) && length == Long.BYTES;
      if (!announces) {
        throw broken("a message starts with a record of type " + type + " and length " + length);
      }
      length = in.takeWord();
      if (length <= 0) {
        throw broken("a message in parts has " + length + " bytes");
      }
      offer = type == Frames.OFFER ? Offer.UNANSWERED : Offer.NO;
      link.releaseRecord();
    }
    if (length > maxMessageBytes && type != Frames.BYTES) {
      throw broken(
          "a message of " + length + " bytes is above this end's limit of " + maxMessageBytes);
    }
    left = length;
    return true;
  }

  private boolean takeGathered(Block start, Cursor target) {
    int length = (int) Math.min(gatheredEnd - gatheredStart, target.remaining());
    target.copyFrom(start, gatheredStart, length);
    gatheredStart += length;
    if (gatheredStart < gatheredEnd) {
      return false;
    }
    gathered = null;
    gatheredStart = 0;
    gatheredEnd = 0;
    return true;
  }

  private boolean takeArrived(Cursor target) throws RdmaException {
    declineOffer();
    while (inPart || left > 0) {
      if (link.isAborted() || (!inPart && !continueMessage())) {
        checkMoreCanCome();
        return false;
      }
      int length = (int) Math.min(in.remaining(), target.remaining());
      target.copyFrom(in.block(), in.offset(), length);
      in.skip(length);
      left -= length;
      taken += length;
      if (in.remaining() > 0) {
        return false;
      }
      inPart = false;
      link.releaseRecord();
    }
    return true;
  }

  private boolean continueMessage() throws RdmaException {
    if (!link.nextRecord()) {
      return false;
    }
    if (offer == Offer.TO_BE_PLACED && in.type() == Frames.PLACED && in.remaining() == 0) {
      offer = Offer.NO;
      left = 0;
    } else if (offer != Offer.NO || in.type() != Frames.PART || in.remaining() > left) {
      throw broken(
          "a message that lacks %s bytes goes on with a record of type %s and length %s"
              .formatted(left, in.type(), in.remaining()));
    }
    inPart = true;
    return true;
  }

  private void declineOffer() {
    if (offer == Offer.UNANSWERED) {
      offer = Offer.NO;
      link.answerOffer(false, 0, 0);
    }
  }

  private void checkMoreCanCome() throws RdmaException {
    if (link.hasPeerFinished() && !link.isAborted()) {
      if (left != NONE) {
        throw broken("it finished in the middle of a message");
      }
    } else if (!link.mayBringMore()) {
      link.checkAlive();
    }
  }

  private RdmaException broken(String what) {
    return link.abort(Frames.violation(what));
  }
}
