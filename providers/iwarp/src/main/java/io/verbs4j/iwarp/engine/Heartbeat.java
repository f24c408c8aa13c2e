package io.verbs4j.iwarp.engine;

/**
 * Decides when to show a verbs4j peer that this end is alive, because the peer's probe may be
 * stuck: behind a send that has no receive, or behind its own bytes on a slow link.
 *
 * <p>A heartbeat is never sent sooner than necessary. If the peer's process has ended with bytes
 * still on their way, anything that reaches its socket causes a reset that discards them.
 */
final class Heartbeat {
  private static final int PULSES_IN_A_LIMIT = 4;

  // Zero while the peer is not known to want any.
  private long intervalNanos;
  private long lastInput;
  private long quietSince;
  private boolean holding;

  /** Sets the peer's keepalive limit; zero for none. */
  void serve(long peerLimitNanos) {
    intervalNanos = peerLimitNanos / PULSES_IN_A_LIMIT;
  }

  /** Notes that bytes have arrived, and tells whether a heartbeat is due. */
  boolean received(long now) {
    // After a gap in the peer's bytes, nothing was queued in front of its probes.
    if (!holding && now - lastInput >= intervalNanos) {
      quietSince = now;
    }
    lastInput = now;
    return takeDue(now);
  }

  /** Notes that bytes were sent, which makes a heartbeat unnecessary. */
  void sent(long now) {
    quietSince = now;
  }

  /** Whether to speak now, given whether requests of the peer are being held. */
  boolean check(boolean holds, long now) {
    holding = holds;
    return holds && takeDue(now);
  }

  long nanosToDeadline(long now) {
    return holding && intervalNanos > 0 ? quietSince + intervalNanos - now : Stream.NO_DEADLINE;
  }

  private boolean takeDue(long now) {
    boolean due = intervalNanos > 0 && now - quietSince >= intervalNanos;
    if (due) {
      quietSince = now;
    }
    return due;
  }
}
