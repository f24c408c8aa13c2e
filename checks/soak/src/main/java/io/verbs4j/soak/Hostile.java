package io.verbs4j.soak;

import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;

/** A peer breaks the rules, while another client of the same device must notice nothing. */
final class Hostile {
  private static final int ROUNDS_PER_FLOOD = 250;

  private Hostile() {}

  static Tally run(Trial trial, int rounds) throws IOException, InterruptedException {
    Tally seen = new Tally();
    Duration timeout = Watchdog.scaled(Watchdog.PATIENCE);
    AtomicBoolean over = new AtomicBoolean();
    SplittableRandom random = trial.random();
    try (Server server = new Server(trial.listen(), timeout, timeout, random.split());
        Device attacker = trial.open()) {
      Device victim = server.listener.devices().getFirst();
      SplittableRandom own = random.split();
      Thread bystander =
          Thread.ofPlatform()
              .name("bystander")
              .start(() -> standBy(trial, server.listener.address(), own, over, seen));
      try (Listener door = victim.listen(new InetSocketAddress(trial.address(), 0))) {
        for (int round = 0; round < rounds; round++) {
          Verdict.reached(round);
          if (round % ROUNDS_PER_FLOOD == 0) {
            Floods.run(server.listener, attacker, random, seen);
          }
          try (var _ = Watchdog.expect("an attack")) {
            seen.count(ForbiddenAccess.attempt(attacker, door, random));
            if (victim.info().transport() == Transport.SHARED_MEMORY) {
              seen.count("garbage:" + CorruptPeerRun.feed(door, random));
            }
          }
        }
      }
      Kills.awaitRecovery(seen);
      over.set(true);
      bystander.join();
    }
    Watchdog.await(
        "freeing the library's threads and mappings", Footprint::holdsNothingOfTheLibrary);
    return seen;
  }

  private static void standBy(
      Trial trial,
      InetSocketAddress server,
      SplittableRandom random,
      AtomicBoolean over,
      Tally seen) {
    Duration timeout = Watchdog.scaled(Watchdog.PATIENCE);
    try (Device device = trial.open()) {
      while (!over.get()) {
        try (Session session = new Session(device, 16 << 10, timeout, random)) {
          session.connect(server, timeout);
          for (int spell = 0; spell < 5; spell++) {
            String outcome = session.run(8);
            Verdict.require(
                outcome.equals(Session.CLEAN), "a bystander's connection failed", outcome);
            Thread.sleep(2);
          }
          seen.count(Session.CLEAN);
        }
      }
    } catch (RdmaException | InterruptedException e) {
      throw new AssertionError("a bystander could not connect", e);
    }
  }
}
