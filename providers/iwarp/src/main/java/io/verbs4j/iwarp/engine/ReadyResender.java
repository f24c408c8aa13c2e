package io.verbs4j.iwarp.engine;

import java.time.Duration;
import java.util.List;

/**
 * Repeats the empty write that says "ready" while the acceptor is silent. Linux siw sends its reply
 * before it watches the socket, and overlooks what arrives in between until more does.
 */
final class ReadyResender {
  private static final List<Duration> PAUSES =
      List.of(Duration.ofMillis(200), Duration.ofSeconds(2));
  // Longer than a round trip and the peer's close together.
  private static final Duration RESET_WINDOW = Duration.ofSeconds(1);

  private final Requester requester;
  private int given;
  private long since;

  ReadyResender(Requester requester, long now) {
    this.requester = requester;
    since = now;
  }

  long nanosToDeadline(long now) {
    return given < PAUSES.size() ? since + PAUSES.get(given).toNanos() - now : Stream.NO_DEADLINE;
  }

  /**
   * Whether a reset that comes now may be the acceptor's disconnect. TCP resets a socket that is
   * closed with bytes unread, as a repeat is if it crosses the close.
   */
  boolean explainsReset(long now) {
    return given > 0 && now - since <= RESET_WINDOW.toNanos() && !requester.hasUnconfirmedBytes();
  }

  void check(long now) {
    if (nanosToDeadline(now) <= 0) {
      requester.sayHello();
      given++;
      since = now;
    }
  }
}
