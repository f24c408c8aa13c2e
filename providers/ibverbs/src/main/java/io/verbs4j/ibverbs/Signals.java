package io.verbs4j.ibverbs;

import io.verbs4j.QueuePairType;
import io.verbs4j.Transport;
import io.verbs4j.spi.Opcodes;

/**
 * Decides which of a queue pair's sends the device is to complete. Core hides the completions that
 * the user did not ask for.
 *
 * <p>Only a later completion shows that an unsignalled request has finished. So a post may end with
 * one only where a <em>marker</em>, an empty write, can fetch that completion when it is needed: on
 * a reliable connection whose peer takes writes. And only if all of the run went inline, since a
 * program may take room in the queue to mean that the oldest buffers are free. Otherwise the last
 * request of a post is signalled.
 */
final class Signals {
  private static final int EVERY_OPCODE = -1;
  private static final long NO_RUN = -1;

  // A bit for each opcode.
  private final int always;
  private final int longestRun;
  private boolean peerTakesWrites;
  private boolean running;

  // The sequence numbers of the latest requests that went unsignalled in a row.
  private long runStart;
  private long runEnd = NO_RUN;

  // A ring that records whether each unsignalled request went inline, and the last request that did
  // not.
  private final boolean[] copied;
  private long lastUncopied = -1;

  /** The queues, core's and the device's, must hold the longest run beyond the user's depth. */
  Signals(Adapter adapter, int depth, int longestRun) {
    this.longestRun = longestRun;
    copied = new boolean[longestRun == 0 ? 1 : 2 * Integer.highestOneBit(depth + longestRun)];
    // iWARP may complete a send before an earlier read, as siw does.
    int reads = adapter.iwarp ? 1 << Opcodes.READ : 0;
    always = adapter.has(Quirk.ALWAYS_SIGNALLED) ? EVERY_OPCODE : reads;
  }

  /**
   * How many requests in a row should go unsignalled. None on iWARP: siw flushes nothing that is
   * posted after a failure, so no marker could tell what had finished before it.
   */
  static int longestRun(Adapter adapter, QueuePairType type, int depth) {
    Transport transport = adapter.transport();
    boolean marks =
        type == QueuePairType.RELIABLE_CONNECTED
            && !adapter.has(Quirk.NO_POST_AFTER_FAILURE)
            && (transport == Transport.INFINIBAND || transport == Transport.ROCE);
    return marks ? Math.max(0, depth / 2 - 1) : 0;
  }

  /**
   * Sets whether the peer accepts writes. It does if the connection manager set it up, and it must
   * if the user writes to it.
   */
  void setPeerTakesWrites(boolean value) {
    peerTakesWrites = value;
  }

  void setRunning(boolean value) {
    running = value;
  }

  /** Whether such a request is signalled wherever it comes, and whatever the user asked. */
  boolean isAlways(int opcode) {
    return (always >>> opcode & 1) != 0;
  }

  /** Whether to signal the next request, which the user posted unsignalled. */
  boolean signalsAnyway(long sequence, int opcode, boolean inline, boolean endsPost) {
    if (sequence != runEnd) {
      runStart = sequence;
    }
    copied[(int) sequence & (copied.length - 1)] = inline;
    lastUncopied = inline ? lastUncopied : sequence;
    boolean lazy = isLazy() && running;
    boolean signalled =
        isAlways(opcode)
            || (lazy && sequence - runStart >= longestRun)
            || (endsPost && (!lazy || lastUncopied >= runStart));
    runEnd = signalled ? NO_RUN : sequence + 1;
    return signalled;
  }

  /** Whether an unfinished request that the user did not signal went inline. */
  boolean wasCopied(long sequence) {
    return copied[(int) sequence & (copied.length - 1)];
  }

  /**
   * Whether the submitted requests end with unsignalled ones, whose completion only a marker can
   * show.
   */
  boolean needsMarker(long submitted) {
    return runEnd == submitted && isLazy();
  }

  /** Ends the unsignalled run: a completion is to come for the last request, or after it. */
  void endRun() {
    runEnd = NO_RUN;
  }

  /**
   * Treats these requests as an unsignalled run, since the driver refused the request after them,
   * which may have been their signal.
   */
  void assumeRun(long start, long end) {
    runStart = start;
    runEnd = end;
  }

  private boolean isLazy() {
    return longestRun > 0 && peerTakesWrites;
  }
}
