package io.verbs4j.link;

/**
 * Finds out how many of a link's frames have reached the peer: from the peer's own count, or from a
 * probe, which its device answers by itself. On a device that has no keepalive, probes also show
 * that the peer is still there.
 */
final class DeliveryTracker {
  private final CreditLedger ledger;
  private long confirmed;
  private long probedFrames;
  private long probe;

  // The probe that the keepalive is timing. It is not simply the last, since probes may follow each
  // other so closely that the last is never seen answered.
  private long timedProbe;
  private long probedAt;
  private boolean timing;

  DeliveryTracker(CreditLedger ledger) {
    this.ledger = ledger;
  }

  /** How many frames the peer's device is known to have. */
  long placed() {
    return ledger.hasCompleted(probe) ? probedFrames : confirmed;
  }

  /** Whether a probe has been posted after this many frames. */
  boolean covers(long frames) {
    return probedFrames >= frames;
  }

  /** Posts a probe. The send queue must have space for it. */
  void probe(Terms peer) {
    confirmed = placed();
    ledger.probe(peer);
    probe = ledger.nextId();
    probedFrames = ledger.sent();
  }

  /**
   * Probes four times in a period, and tells whether a probe has gone unanswered for a whole one.
   */
  boolean keepAlive(long now, long periodNanos, Terms peer) {
    boolean answered = ledger.hasCompleted(timedProbe);
    if (!timing || (answered && now - probedAt >= periodNanos / 4 && ledger.hasPlace())) {
      if (timing) {
        probe(peer);
        timedProbe = probe;
      }
      timing = true;
      probedAt = now;
    }
    return !answered && now - probedAt >= periodNanos;
  }
}
