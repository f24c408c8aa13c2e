package io.verbs4j.roce.engine;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;

/**
 * Tells a requester when to resend and when to give up. The acknowledgement timeout has to outlast
 * a collector pause, which makes it far too long to recover from a loss. So there are also early
 * probes, timed from the measured round trip as in RFC 6298, which spend no retry.
 */
final class ResendTimer {
  /** What is due. */
  enum Expiry {
    NONE,
    RESEND,
    GIVE_UP
  }

  private static final long FIRST_WAIT_NANOS = 5_000_000;
  private static final long LONGEST_WAIT_NANOS = 1_000_000_000;
  // A peer whose program has stopped polling takes at least about this long to acknowledge.
  private static final long SHORTEST_WAIT_NANOS = 1_500_000;
  // A peer that has just reported a gap answers the repair at once, so that wait can be shorter.
  private static final long SHORTEST_REPAIR_WAIT_NANOS = 250_000;
  private static final int MAX_DOUBLINGS = 12;

  private final long salt;
  private long timeout;
  private int retries;
  private int retriesSpent;
  private int silences;
  // How many round-trip measurements in a row the timer has cut short. Each doubles the next wait,
  // or no measurement might ever finish.
  private int doublings;
  private long probeAt;
  private long resentAt;
  private long retryAt;
  private long roundTrip;
  private long variation;
  private boolean timing;
  private long timedSequence;
  private long timedSince;

  /** The salt tells apart the connections of one host, which may all see the same times. */
  ResendTimer(long salt) {
    this.salt = salt;
  }

  void reconfigure(Attributes attributes) {
    timeout = attributes.get(Attribute.ACK_TIMEOUT).toNanos();
    retries = attributes.get(Attribute.RETRY_COUNT);
  }

  /**
   * Notes the first transmission of a packet that will be answered, and tells whether it is being
   * timed.
   */
  boolean sent(long sequence, long now) {
    if (timing) {
      return false;
    }
    timing = true;
    timedSequence = sequence;
    timedSince = now;
    if (doublings > 0) {
      probeAt = now + probeWait(SHORTEST_WAIT_NANOS);
    }
    return true;
  }

  /** Everything before a sequence number has been answered. Returns the trip measured, or 0. */
  long answered(long upTo, long now) {
    long sample = 0;
    if (timing && upTo > timedSequence) {
      timing = false;
      doublings = 0;
      sample = Math.max(1, now - timedSince);
      variation = roundTrip == 0 ? sample / 2 : (3 * variation + Math.abs(sample - roundTrip)) / 4;
      roundTrip = roundTrip == 0 ? sample : (7 * roundTrip + sample) / 8;
    } else if (roundTrip == 0 && silences > 0) {
      // The answer may be to an earlier copy, but this estimate is better than none.
      roundTrip = Math.max(1, now - resentAt);
    }
    restart(now);
    return sample;
  }

  /** Starts to wait, with all the retries in hand. */
  void restart(long now) {
    retriesSpent = 0;
    silences = 0;
    retryAt = now + timeout;
    probeAt = now + probeWait(SHORTEST_WAIT_NANOS);
  }

  /** Notes that the peer has reported a lost packet, which also shows that it is alive. */
  void repairing(long now) {
    timing = false;
    doublings = 0;
    silences = 0;
    probeAt = now + probeWait(SHORTEST_REPAIR_WAIT_NANOS);
  }

  /** Drops the measurement under way: an answer could now be to either of two copies. */
  void stopTiming() {
    timing = false;
  }

  /** How many times in a row the timer has expired. */
  int silences() {
    return silences;
  }

  long delay(long now) {
    return Math.max(0, timeout == 0 ? probeAt - now : Math.min(probeAt - now, retryAt - now));
  }

  // Retries are counted, not timed, so a pause of this process costs only one.
  Expiry expire(long now) {
    if (delay(now) > 0) {
      return Expiry.NONE;
    }
    if (timeout != 0 && now - retryAt >= 0) {
      if (retriesSpent++ >= retries) {
        return Expiry.GIVE_UP;
      }
      retryAt = now + timeout;
    }
    doublings += timing ? 1 : 0;
    timing = false;
    silences++;
    resentAt = now;
    probeAt = now + scatter(probeWait(SHORTEST_WAIT_NANOS), now);
    return Expiry.RESEND;
  }

  /**
   * Shortens a wait by a random part of up to half, so that requesters that lost packets together
   * do not keep colliding.
   */
  private long scatter(long wait, long now) {
    return wait - wait * (((now + salt) * 0x9E37_79B9_7F4A_7C15L) >>> 56) / 512;
  }

  private long probeWait(long shortest) {
    long usual = roundTrip == 0 ? FIRST_WAIT_NANOS : roundTrip + Math.max(roundTrip, 4 * variation);
    int shift = Math.min(MAX_DOUBLINGS, Math.max(silences, timing ? doublings : 0));
    return Math.min(LONGEST_WAIT_NANOS, Math.clamp(usual, shortest, LONGEST_WAIT_NANOS) << shift);
  }
}
