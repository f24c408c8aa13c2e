package io.verbs4j.roce.engine;

/**
 * Decides which messages ask for an acknowledgement. In a quick exchange those are half of all
 * packets, so a requester lets several messages share one. If no message that asks follows, the
 * responder acknowledges by itself after {@link #QUIET_NANOS}.
 *
 * <p>A program that waits for each completion would lose that time on every message. So this keeps
 * an account of what sharing has saved and cost, and shares only while it is in credit.
 */
final class AckRequests {
  /**
   * How long a responder waits for another message, after one that did not ask for an
   * acknowledgement.
   */
  static final long QUIET_NANOS = 50_000;

  private static final int MOST_PACKETS_SHARING = 16;

  // A quick message that asks earns 1 credit, so sharing is tried again for a program that waits,
  // but rarely.
  private static final int SAVING = 64;
  private static final int COST_OF_A_WAIT = 4096;
  private static final int FIRST_CREDIT = -32;
  private static final int MOST_CREDIT = 8 * COST_OF_A_WAIT;

  // Keeps a pause for an acknowledgement from holding up much of the window, however large.
  private static final int MOST_PACKETS_BETWEEN = 256;

  private final int mostSharing;
  private boolean peerVolunteers;
  private int credit = FIRST_CREDIT;
  private int unasked;
  private boolean sharing;
  private long lastMessage;

  /**
   * Limits sharing to a part of the queue's depth, since programs take a reply to mean room in the
   * send queue.
   */
  AckRequests(int queueDepth) {
    mostSharing = Math.min(MOST_PACKETS_SHARING, queueDepth / 4);
  }

  /** Sets whether the peer acknowledges messages that did not ask for it. Linux's rxe does not. */
  void setPeerVolunteers(boolean value) {
    peerVolunteers = value;
  }

  /** Whether a packet in the middle of its message must ask for an acknowledgement. */
  boolean isDueWithin(int window) {
    return unasked + 1 >= Math.min(MOST_PACKETS_BETWEEN, window / 4);
  }

  /** Whether a new packet that ends its message must ask for an acknowledgement. */
  boolean isDueAtEnd(CongestionWindow window, long now) {
    boolean quick = Long.compareUnsigned(now - lastMessage, QUIET_NANOS) < 0;
    lastMessage = now;
    if (!quick || !peerVolunteers) {
      return true;
    }
    credit = Math.min(MOST_CREDIT, credit + (sharing ? SAVING : 1));
    if (credit <= 0 || unasked + 1 >= mostSharing) {
      return true;
    }
    if (unasked + 1 < window.size() / 2) {
      return false;
    }
    // Without this, a window that a pause of the peer has shrunk would never be filled, and so
    // never grow.
    window.noteFilled();
    return true;
  }

  void sent(boolean asked, boolean endsMessage) {
    unasked = asked ? 0 : unasked + 1;
    sharing = endsMessage && !asked;
  }

  /** Every packet has been answered. If the last did not ask, the program may have waited. */
  void allAnswered() {
    credit -= sharing ? COST_OF_A_WAIT : 0;
    sharing = false;
    unasked = 0;
  }
}
