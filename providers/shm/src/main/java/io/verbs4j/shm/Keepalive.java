package io.verbs4j.shm;

import io.verbs4j.RdmaException;
import io.verbs4j.soft.Timer;
import io.verbs4j.support.Durations;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/** Notices a peer that is frozen. One that dies needs no probe, since its socket ends. */
final class Keepalive {
  private static final int PROBES_PER_PERIOD = 4;
  private static final Duration SHORTEST_INTERVAL = Duration.ofMillis(1);

  private final PeerSocket socket;
  private final Duration patience;
  private final Duration interval;
  private final Consumer<RdmaException> onLost;
  private final Timer timer;
  private volatile boolean stopped;
  // Used only by the reactor. Counting timer turns, not time, keeps this process's own pauses from
  // counting against the peer.
  private int turnsUnanswered = -1;

  Keepalive(
      ShmDevice device, PeerSocket socket, Duration patience, Consumer<RdmaException> onLost) {
    this.socket = socket;
    this.patience = patience;
    this.onLost = onLost;
    interval =
        Collections.max(
            List.of(
                SHORTEST_INTERVAL,
                Collections.min(
                    List.of(Durations.share(patience, PROBES_PER_PERIOD), Duration.ofDays(1)))));
    timer = new Timer(device.reactor(), this::probe);
    timer.restart(interval);
  }

  void answered() {
    turnsUnanswered = -1;
  }

  void stop() {
    stopped = true;
    timer.cancel();
  }

  private void probe() {
    if (stopped) {
      return;
    }
    if (turnsUnanswered + 1 >= PROBES_PER_PERIOD) {
      onLost.accept(
          new RdmaException(
              RdmaException.Reason.PEER_LOST,
              "the peer left probes unanswered for " + patience.toMillis() + " ms"));
      return;
    }
    socket.send(Message.of(Message.Type.PING));
    turnsUnanswered++;
    timer.restart(interval);
  }
}
