package io.verbs4j.fabric.rendezvous;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.Hello;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.Peer;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;
import java.time.Duration;

/** A rank that calls the {@link Host}, again and again until it is there. */
public final class Guest {
  private static final long FIRST_PAUSE_MILLIS = 10;
  private static final long LONGEST_PAUSE_MILLIS = 250;

  private final Hub hub;
  private final int rank;
  private final int size;
  private final String card;
  private boolean welcomed;

  /** A guest with this card. */
  public Guest(Hub hub, int rank, int size, String card) {
    this.hub = hub;
    this.rank = rank;
    this.size = size;
    this.card = card;
  }

  /** Returns the cards of all ranks. */
  public String[] meet(InetSocketAddress host, Duration timeout)
      throws CollectiveException, InterruptedException {
    long deadline = System.nanoTime() + timeout.toNanos();
    Hello hello =
        new Hello(Hello.Purpose.RENDEZVOUS, 0, 0, rank, size, rank, timeout, "rank " + rank);
    for (long pause = FIRST_PAUSE_MILLIS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS)) {
      Duration left = Duration.ofNanos(Math.max(1, deadline - System.nanoTime()));
      try {
        return visit(host, hello, left);
      } catch (CollectiveException e) {
        boolean absent =
            e.reason() == Reason.PEER_LEFT
                || (e.reason() == Reason.PEER_LOST && !welcomed && e.rank() == 0);
        if (!absent || deadline - System.nanoTime() < pause * 1_000_000) {
          throw e;
        }
      }
      Thread.sleep(pause);
    }
  }

  private String[] visit(InetSocketAddress host, Hello hello, Duration left)
      throws CollectiveException, InterruptedException {
    String name = "rank 0 at the rendezvous " + HostPort.text(host);
    try (var _ = hub.lock.hold()) {
      Peer link = hub.dial(host, name, 0, hello, left);
      Inquiry inquiry = new Inquiry(link, size, card);
      // The host may have started later, and knows better who is missing.
      hub.await(
          () -> {
            link.probe(System.nanoTime(), hello.timeout().toNanos());
            return inquiry.exchange();
          },
          left.plus(hello.timeout()).toNanos());
      welcomed = inquiry.wasWelcomed();
      return inquiry.finish();
    }
  }
}
