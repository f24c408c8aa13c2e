package io.verbs4j.soak;

import io.verbs4j.Connection;
import io.verbs4j.Listener;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** Closes things at random while other threads post, poll, wait, deregister and resize. */
final class Races {
  private Races() {}

  static Tally run(Trial trial, int rounds) throws RdmaException, InterruptedException {
    Tally seen = new Tally();
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      for (int round = 0; round < rounds; round++) {
        Verdict.reached(round);
        try (var _ = Watchdog.expect("a race")) {
          race(trial, threads, seen);
        }
      }
    }
    Verdict.require(seen.of("succeeded") > 0, "no request succeeded");
    Watchdog.await(
        "freeing the library's threads and mappings", Footprint::holdsNothingOfTheLibrary);
    return seen;
  }

  private static void race(Trial trial, ExecutorService threads, Tally seen)
      throws RdmaException, InterruptedException {
    SplittableRandom random = trial.random();
    RacingEnd a = new RacingEnd(trial.open(), random.split());
    RacingEnd b;
    try (Listener listener = trial.listen()) {
      b = new RacingEnd(listener.devices().getFirst(), random.split());
      List<Connection> connections = LocalConnections.connect(a.queuePair, listener, b.queuePair);
      a.meet(b, connections.get(0));
      b.meet(a, connections.get(1));
    }
    List<RacingEnd> both = List.of(a, b);
    List<CompletableFuture<Void>> users = new ArrayList<>();
    List<CompletableFuture<Void>> closers = new ArrayList<>();
    for (RacingEnd racer : both) {
      racer.users().forEach(task -> users.add(start(task, threads)));
    }
    int head = random.nextInt(100);
    Watchdog.await(
        "starting a race",
        () -> a.completed() + b.completed() >= head || a.queuePair.state() == QueuePairState.ERROR);
    for (int closer = 0; closer < 3; closer++) {
      List<Runnable> targets = both.get(random.nextInt(2)).closings();
      Runnable closing = targets.get(random.nextInt(targets.size()));
      long delay = random.nextLong(300_000);
      closers.add(
          start(
              () -> {
                LockSupport.parkNanos(delay);
                closing.run();
              },
              threads));
    }
    closers.forEach(CompletableFuture::join);
    for (RacingEnd racer : both) {
      racer.finish();
    }
    users.forEach(CompletableFuture::join);
    both.forEach(racer -> racer.check(seen));
  }

  /** A call on something that has been closed throws, and nothing else may. */
  private static CompletableFuture<Void> start(Runnable task, ExecutorService threads) {
    return CompletableFuture.runAsync(
        () -> {
          try {
            task.run();
          } catch (IllegalStateException e) {
            if (!String.valueOf(e.getMessage()).matches(".* is (closed|still used by .*)")) {
              Verdict.fail(e);
            }
          } catch (RuntimeException | Error e) {
            Verdict.fail(e);
          }
        },
        threads);
  }
}
