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

  void check(long now) {
    if (nanosToDeadline(now) <= 0) {
      requester.sayHello();
      given++;
      since = now;
    }
  }
}
