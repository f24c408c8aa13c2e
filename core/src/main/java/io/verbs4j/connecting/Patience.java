package io.verbs4j.connecting;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.support.Durations;
import java.time.Duration;

/**
 * Fills in the timers that a program has not set. A NIC answers while its program is paused and a
 * software device cannot, so a software device gives a silent peer {@link Device#patience}. The
 * values in the handshake stay as the options have them, since the peer may be a NIC.
 *
 * @param choosesRetries whether the program has set the retry count or the acknowledgement timeout
 */
public record Patience(
    Device device, ConnectionOptions options, boolean choosesRetries, boolean choosesKeepalive) {
  private static final Duration LONGEST_ACK_TIMEOUT = Duration.ofSeconds(8796);

  /** The keepalive of a connection. The default one never cuts a program's own retries short. */
  Duration keepalive() {
    if (choosesKeepalive) {
      return options.keepalive();
    }
    if (!waitsForPrograms() || options.ackTimeout().isZero()) {
      return Duration.ZERO;
    }
    if (!choosesRetries) {
      return device.patience();
    }
    Duration retries = options.ackTimeout().multipliedBy(1L + options.retryCount());
    return retries.compareTo(device.patience()) > 0 ? retries : device.patience();
  }

  Attributes retryCounts() {
    return Attributes.of(Attribute.RETRY_COUNT, options.retryCount())
        .with(Attribute.RNR_RETRY_COUNT, options.rnrRetryCount());
  }

  /** The timers of a queue pair that has this many retries. */
  Attributes timers(int retryCount) {
    return Attributes.of(Attribute.RNR_TIMER, options.rnrTimer())
        .with(Attribute.ACK_TIMEOUT, ackTimeout(retryCount));
  }

  private Duration ackTimeout(int retryCount) {
    if (choosesRetries || !waitsForPrograms()) {
      return options.ackTimeout();
    }
    Duration share = Durations.share(device.patience(), 1L + retryCount);
    return share.compareTo(LONGEST_ACK_TIMEOUT) < 0 ? share : LONGEST_ACK_TIMEOUT;
  }

  // Only software devices have keepalive, and only they stop when a program is paused.
  boolean waitsForPrograms() {
    return device.info().has(Feature.KEEPALIVE);
  }
}
