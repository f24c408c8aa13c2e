package io.verbs4j.shm;

import java.lang.invoke.VarHandle;

/**
 * Tells a side that has just published something whether it must wake its peer. A sleeper writes a
 * new odd epoch, fences, and looks for work once more. A publisher looks at the epoch, and rings
 * once for each.
 *
 * <p>Strictly the publisher too must fence before it looks, but that would stall every message. So
 * it looks at once without a fence, and owes a {@link #recheck} before it stops being driven.
 */
final class Doorbell {
  private final long ownEpochWord;
  private final long peerEpochWord;
  private long ownEpoch;
  private long seenEpoch;
  private boolean recheckOwed;

  Doorbell(long ownSide, long peerSide) {
    ownEpochWord = ownSide + Layout.SLEEP_EPOCH;
    peerEpochWord = peerSide + Layout.SLEEP_EPOCH;
  }

  void sleep() {
    ownEpoch = (ownEpoch + 1) | 1;
    Words.setRelease(ownEpochWord, ownEpoch);
    VarHandle.fullFence();
  }

  void wake() {
    ownEpoch = (ownEpoch | 1) + 1;
    Words.setRelease(ownEpochWord, ownEpoch);
  }

  /** Whether to ring the peer. Call after publishing. */
  boolean check() {
    recheckOwed = true;
    return peerFellAsleep();
  }

  /** Whether to ring for a peer that fell asleep just as the last {@link #check} looked. */
  boolean recheck() {
    if (!recheckOwed) {
      return false;
    }
    recheckOwed = false;
    VarHandle.fullFence();
    return peerFellAsleep();
  }

  boolean peerIsAwake() {
    return (Words.getAcquire(peerEpochWord) & 1) == 0;
  }

  private boolean peerFellAsleep() {
    long epoch = Words.getAcquire(peerEpochWord);
    if (epoch == seenEpoch) {
      return false;
    }
    seenEpoch = epoch;
    return (epoch & 1) != 0;
  }
}
