package io.verbs4j.roce.engine;

/**
 * How many packets a requester may have unanswered. It is TCP's scheme with one change: a single
 * missing packet costs only a sixteenth, since a full queue drops several in a row.
 *
 * <p>RoCE has no receiver's window, and what the peer has not yet read must fit in its socket. So
 * the window is limited to what a socket holds, and what the path itself has been seen to hold.
 */
final class CongestionWindow {
  static final int MOST_QUEUED_PACKETS = 1024;

  private static final int MOST_QUEUED_BYTES = 2 << 20;
  private static final int MOST_PACKETS = 1 << 16;
  private static final int FIRST_PACKETS = 16;
  private static final int MIN_PACKETS = 2;

  private final int mostQueued;
  private int largest;
  private long shortestTrip = Long.MAX_VALUE;
  private int size = FIRST_PACKETS;
  private int doublesBelow = MOST_PACKETS;
  private int credit;
  private boolean filled;
  // Losses of packets before this sequence number, sent before the last halving, do not halve the
  // window again.
  private long paidUpTo = Long.MIN_VALUE;

  CongestionWindow(int mtu) {
    mostQueued = Math.min(MOST_QUEUED_PACKETS, MOST_QUEUED_BYTES / mtu);
    largest = mostQueued;
  }

  int size() {
    return Math.min(size, largest);
  }

  /**
   * Takes a round-trip sample: the last of {@code packets} unanswered packets was answered after
   * {@code nanos}.
   */
  void measured(int packets, long nanos) {
    // So few packets cause no queueing, so their time replaces the minimum even if the path has
    // become longer.
    shortestTrip = packets <= FIRST_PACKETS ? nanos : Math.min(shortestTrip, nanos);
    largest = (int) Math.min(MOST_PACKETS, mostQueued + packets * shortestTrip / nanos);
  }

  /** Notes that the window has held a packet back, and so may grow. */
  void noteFilled() {
    filled = true;
  }

  void answered(int packets, long oldest) {
    if (!filled || oldest <= paidUpTo || size >= largest) {
      return;
    }
    if (size < doublesBelow) {
      size = Math.min(Math.min(doublesBelow, largest), size + Math.min(packets, size));
    } else {
      // Grow by one packet for each round trip, and by another for each 32 in the window.
      credit += packets * (1 + size / 32);
      int growth = credit / size;
      credit %= size;
      size = Math.min(largest, size + growth);
    }
  }

  /** Everything has been answered. */
  void noteIdle() {
    filled = false;
  }

  void lostOne(long oldest) {
    if (oldest >= paidUpTo) {
      shrinkTo(size() - Math.max(1, size() / 16));
    }
  }

  /** Halves the window, after several packets in a row were lost or a router marked one. */
  void congested(long oldest, long highest) {
    if (oldest >= paidUpTo) {
      paidUpTo = highest;
      shrinkTo(size() / 2);
    }
  }

  /** Returns to slow start, after a silence so long that nothing is known of the path. */
  void restart() {
    doublesBelow = Math.max(size() / 2, Math.min(doublesBelow, largest / 2));
    size = MIN_PACKETS;
    credit = 0;
  }

  private void shrinkTo(int packets) {
    size = Math.max(MIN_PACKETS, packets);
    doublesBelow = size;
    credit = 0;
  }
}
