package io.verbs4j.agent.sockets;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

/**
 * Decides when a client offers its connection. A move costs about as much as dozens of round trips,
 * so a connection starts on TCP, and one that is soon closed pays nothing.
 *
 * <p>A reader and a writer may race on the counts, which only shifts the time of the offer.
 */
final class OfferPolicy {
  private static final int BUSY_CALLS = 128;
  private static final long BUSY_BYTES = 8 << 20;
  private static final int LASTING_CALLS = 4;
  private static final long LASTING_NANOS = 100_000_000;
  private static final long YOUNG_NANOS = 2_000_000_000;
  private static final int MOST_OFFERS = 8;
  private static final long FIRST_PAUSE_NANOS = 10_000_000;
  private static final long LONGEST_EAGER_WAIT_NANOS = 2_000_000_000;

  private final long born = System.nanoTime();
  private volatile boolean counting = true;
  private long notBefore = born;
  private int offers;
  private int calls;
  private long bytes;
  private boolean answered;

  /** Counts a read or a write, and tells whether to make an offer now. */
  boolean count(long moved) {
    if (!counting) {
      return false;
    }
    calls++;
    bytes += moved;
    boolean busy = calls >= BUSY_CALLS || bytes >= BUSY_BYTES || offers > 0;
    if (!busy && calls < LASTING_CALLS) {
      return false;
    }
    long now = System.nanoTime();
    return (busy || now - born >= LASTING_NANOS) && now - notBefore >= 0 && beginOffer();
  }

  /** Claims the first offer; if this returns true, the caller must make it. */
  boolean beginFirstOffer() {
    return offers == 0 && beginOffer();
  }

  boolean isYoung() {
    return System.nanoTime() - born < YOUNG_NANOS;
  }

  /** Schedules another offer after one that came too soon; false if the offers are used up. */
  synchronized boolean tryLater() {
    notBefore = System.nanoTime() + (FIRST_PAUSE_NANOS << (3 * offers / 2));
    counting = offers < MOST_OFFERS;
    return counting;
  }

  synchronized void answered() {
    answered = true;
    notifyAll();
  }

  synchronized void awaitAnswer() {
    long deadline = System.nanoTime() + LONGEST_EAGER_WAIT_NANOS;
    try {
      for (long left; !answered && (left = deadline - System.nanoTime()) > 0; ) {
        NANOSECONDS.timedWait(this, left);
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized boolean beginOffer() {
    boolean mine = counting;
    counting = false;
    offers += mine ? 1 : 0;
    return mine;
  }
}
