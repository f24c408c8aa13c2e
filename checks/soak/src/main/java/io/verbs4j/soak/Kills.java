package io.verbs4j.soak;

import io.verbs4j.Device;
import io.verbs4j.Feature;
import java.io.IOException;
import java.time.Duration;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** Kills or pauses the client or the server at random moments. They must keep recovering. */
final class Kills {
  private static final int ROUNDS_PER_RECOVERY = 4;

  private Kills() {}

  static Tally run(Trial trial, int rounds) throws IOException, InterruptedException {
    SplittableRandom random = trial.random();
    Tally seen = new Tally();
    boolean keepalive;
    try (Device device = trial.open()) {
      keepalive = device.info().has(Feature.KEEPALIVE);
    }
    WorkerProcess server = new WorkerProcess("server", trial, seen);
    WorkerProcess client = new WorkerProcess("client", trial, seen);
    int port = server.use(trial.address(), 0);
    client.use(trial.address(), port);
    for (int round = 0; round < rounds; round++) {
      Verdict.reached(round);
      if (round % ROUNDS_PER_RECOVERY == 0) {
        awaitRecovery(seen);
      }
      Thread.sleep(Watchdog.scaled(Duration.ofNanos(random.nextLong(100_000_000))));
      boolean atServer = random.nextBoolean();
      if (random.nextInt(3) > 0) {
        pause(atServer ? server : client, atServer && keepalive ? client : null, random);
        seen.count("pauses");
        continue;
      }
      seen.count("kills");
      if (atServer) {
        server.kill();
        server = new WorkerProcess("server", trial, seen);
        port = server.use(trial.address(), 0);
      } else {
        client.kill();
        client = new WorkerProcess("client", trial, seen);
      }
      client.use(trial.address(), port);
    }
    awaitRecovery(seen);
    client.finish();
    server.finish();
    return seen;
  }

  /** One pause in ten is long, and the other process must then give up before the pause ends. */
  private static void pause(
      WorkerProcess victim, @Nullable WorkerProcess witness, SplittableRandom random)
      throws IOException, InterruptedException {
    boolean isLong = random.nextInt(10) == 0;
    Duration length = isLong ? Worker.LONG_SILENCE : Duration.ofMillis(random.nextInt(50));
    int failures = witness == null ? 0 : witness.failures();
    victim.pause(() -> {
      Thread.sleep(Watchdog.scaled(length));
      if (isLong && witness != null) {
        witness.awaitFailureAfter(failures);
      }
    });
  }

  /** Waits for two clean sessions, since the first may have been reported late. */
  static void awaitRecovery(Tally seen) throws InterruptedException {
    long before = seen.of(Session.CLEAN);
    Watchdog.await("recovering", () -> seen.of(Session.CLEAN) >= before + 2);
  }
}
