package io.verbs4j.shm;

import io.verbs4j.soft.Timer;
import io.verbs4j.spi.Hold;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Gives the pages of an idle link's rings back to the system. Even small messages come to touch
 * every page. Each end trims the rings that it writes. Guarded by the queue lock.
 */
final class RingTrimmer {
  private static final Duration IDLE = Duration.ofSeconds(1);
  private static final int LEAST_BYTES = 8 << 10;

  private final ShmEndpoint endpoint;
  private final Timer timer;
  private @Nullable Link watched;
  private long seen;
  private long trimmed;

  RingTrimmer(ShmEndpoint endpoint) {
    this.endpoint = endpoint;
    timer = new Timer(endpoint.device.reactor(), this::expired);
  }

  /** Call it when the polling stops. */
  void watch(Link link) {
    if (watched == null && written(link) - trimmed >= LEAST_BYTES) {
      watched = link;
      seen = written(link);
      timer.restart(IDLE);
    }
  }

  void stop() {
    watched = null;
    trimmed = 0;
    timer.cancel();
  }

  private void expired() {
    Hold held = endpoint.queues().lock().acquire();
    try {
      Link link = watched;
      watched = null;
      if (link == null) {
        return;
      }
      if (written(link) == seen && link.requests.trim() && link.peerResponses.trim()) {
        trimmed = seen;
      } else if (endpoint.isParked() && !link.peerIsGone()) {
        watch(link);
      }
    } finally {
      held.release();
    }
  }

  private static long written(Link link) {
    return link.requests.tail() + link.peerResponses.tail();
  }
}
