package io.verbs4j.shm;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.soft.Timer;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.TimerCodes;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Spends a retry for each acknowledgement timeout in which a connected peer takes nothing from the
 * ring. It looks once a timeout, so the data path reads no clock, and a pause of this process
 * itself costs one retry at most. Guarded by the queue lock.
 */
final class AckTimer {
  /**
   * The shortest timeout, so that a peer that is merely waiting for a core does not look frozen.
   */
  private static final Duration SHORTEST = Duration.ofMillis(50);

  private static final long LONGEST_RNR_PAUSE_NANOS = TimerCodes.rnrNanos(0);

  private final ConnectedEndpoint endpoint;
  private final Runnable onIdle;
  private final Runnable onExhausted;
  private final Timer timer;
  private @Nullable ShmLink watched;
  private long progressSeen;
  private int timeouts;
  private long periodNanos;
  private long stalledNanos;

  /**
   * {@code onIdle} runs when the timer stops watching by itself, and {@code onExhausted} when the
   * retries are spent.
   */
  AckTimer(ConnectedEndpoint endpoint, Runnable onIdle, Runnable onExhausted) {
    this.onIdle = onIdle;
    this.endpoint = endpoint;
    this.onExhausted = onExhausted;
    timer = new Timer(endpoint.device().reactor(), this::expired);
  }

  /**
   * Starts to time the peer, if that is not under way. Call after putting a request in the ring.
   */
  void watch(ShmLink link) {
    if (watched == null) {
      watched = link;
      timeouts = 0;
      stalledNanos = 0;
      restart(link);
    }
  }

  boolean isWatching() {
    return watched != null;
  }

  void stop() {
    watched = null;
    timer.cancel();
  }

  private void restart(ShmLink link) {
    Duration timeout =
        endpoint.settings().attributes().getOrDefault(Attribute.ACK_TIMEOUT, Duration.ZERO);
    progressSeen = link.peerProgress();
    if (!timeout.isZero()) {
      Duration period = timeout.compareTo(SHORTEST) < 0 ? SHORTEST : timeout;
      periodNanos = period.toNanos();
      timer.restart(period);
    }
  }

  private void expired() {
    HeldLock held = endpoint.queues().lock().acquire();
    try {
      if (watched != null) {
        check(watched);
      }
      if (watched == null) {
        onIdle.run();
      }
    } finally {
      held.release();
    }
  }

  private void check(ShmLink link) {
    link.requests().refresh();
    // The requester itself deals with a peer that has refused a request, or gone.
    if (link.requests().consumed() == link.requests().tail()
        || link.peerFault() != 0
        || link.peerIsGone()) {
      watched = null;
      return;
    }
    Attributes attributes = endpoint.settings().attributes();
    if (link.peerProgress() != progressSeen) {
      timeouts = 0;
      stalledNanos = 0;
    } else if (link.peerAwaitsReceive() && mayStillWait(attributes)) {
      timeouts = 0;
      stalledNanos += periodNanos;
    } else {
      timeouts++;
    }
    if (timeouts > attributes.getOrDefault(Attribute.RETRY_COUNT, 0)) {
      watched = null;
      onExhausted.run();
    } else {
      restart(link);
    }
  }

  /**
   * Whether a request may go on waiting for a receive. The peer times that wait, but not once it is
   * frozen.
   */
  private boolean mayStillWait(Attributes attributes) {
    int retries = attributes.getOrDefault(Attribute.RNR_RETRY_COUNT, 0);
    return retries == Attribute.UNLIMITED_RNR_RETRIES
        || stalledNanos <= retries * LONGEST_RNR_PAUSE_NANOS;
  }
}
