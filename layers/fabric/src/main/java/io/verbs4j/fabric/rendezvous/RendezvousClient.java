package io.verbs4j.fabric.rendezvous;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.Hello;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.Peer;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;
import java.time.Duration;

/**
 * A rank's side of the rendezvous: dials the {@link RendezvousServer}, and retries until the server
 * is there.
 */
public final class RendezvousClient {
  private static final long FIRST_PAUSE_MILLIS = 10;
  private static final long LONGEST_PAUSE_MILLIS = 250;

  private final Hub hub;
  private final int rank;
  private final int size;
  private final String line;
  private boolean welcomed;

  /** Creates the client of a rank that has this address line. */
  public RendezvousClient(Hub hub, int rank, int size, String line) {
    this.hub = hub;
    this.rank = rank;
    this.size = size;
    this.line = line;
  }

  /** Sends this rank's address line, and waits for the lines of all ranks. */
  public String[] exchangeAddresses(InetSocketAddress host, Duration timeout)
      throws CollectiveException, InterruptedException {
    long deadline = System.nanoTime() + timeout.toNanos();
    Hello hello =
        new Hello(Hello.Purpose.RENDEZVOUS, 0, 0, rank, size, rank, timeout, "rank " + rank);
    for (long pause = FIRST_PAUSE_MILLIS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS)) {
      Duration left = Duration.ofNanos(Math.max(1, deadline - System.nanoTime()));
      try {
        return attempt(host, hello, left);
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

  private String[] attempt(InetSocketAddress host, Hello hello, Duration left)
      throws CollectiveException, InterruptedException {
    String name = "rank 0 at the rendezvous " + HostPort.text(host);
    try (var _ = hub.hold()) {
      Peer link = hub.dial(host, name, 0, hello, left);
      AddressRequest request = new AddressRequest(link, size, line);
      // Wait longer than our own timeout: the server may have started later, and can name the
      // missing ranks.
      hub.await(
          () -> {
            link.probe(System.nanoTime(), hello.timeout().toNanos());
            return request.exchange();
          },
          left.plus(hello.timeout()).toNanos());
      welcomed = request.wasWelcomed();
      return request.finish();
    }
  }
}
