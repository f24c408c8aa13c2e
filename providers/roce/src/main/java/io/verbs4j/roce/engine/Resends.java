package io.verbs4j.roce.engine;

/**
 * Follows a requester that has gone back and is resending all its packets, so that acknowledgements
 * do not run ahead of it. A packet that asks for no acknowledgement gives it away: our own
 * requester, which resends one packet alone, always asks.
 *
 * <p>Linux's rxe mishandles the acknowledgement of a request that it is still resending
 * (rxe_comp.c). On the first, it stops its retry timer but does not complete the request, so it
 * waits for ever if it then loses the last packet. On a second, it completes the request in
 * mid-send, which can stall its send queue. So in case one has been early all the same, it is
 * repeated, but only once the requester has fallen quiet.
 */
final class Resends {
  private static final long NONE = Long.MAX_VALUE;
  private static final long QUIET_NANOS = 125_000_000;
  // At doubling intervals, for about 2 s.
  private static final int REPEATS = 4;

  private long reached = NONE;
  private int repeatsLeft;
  private boolean timed;
  private long due;

  /** The highest sequence number that an acknowledgement may name. */
  long limit() {
    return reached;
  }

  /** Whether the requester is part of the way through resending. */
  boolean isUnderWay() {
    return reached != NONE;
  }

  /** Notes a duplicate, or a packet that fills a gap. */
  void took(long sequence, boolean wantsAck) {
    reached = !wantsAck || sequence > reached ? sequence : NONE;
    repeatsLeft = REPEATS;
    timed = false;
  }

  /** Notes that the requester has gone on to a new packet, or that no more will come. */
  void end() {
    reached = NONE;
    repeatsLeft = 0;
  }

  long delay(long now) {
    if (repeatsLeft == 0) {
      return Service.IDLE;
    }
    return timed ? Math.max(0, due - now) : 0;
  }

  /** Whether to acknowledge everything again now. */
  boolean takeDue(long now) {
    if (repeatsLeft == 0 || (timed && now - due < 0)) {
      return false;
    }
    boolean repeats = timed;
    if (repeats) {
      repeatsLeft--;
      reached = NONE;
    }
    timed = true;
    due = now + (QUIET_NANOS << (REPEATS - repeatsLeft));
    return repeats;
  }
}
