package io.verbs4j.soak;

import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** Connects, transfers and closes over and over, and then holds no more than it did at first. */
final class Cycles {
  private static final int WARM_UP = 200;
  private static final int LARGEST = 2048;
  private static final int CYCLES_PER_NEW_HANDLE = 97;

  // Pools fill to their high-water mark, and the compilers leave the C heap larger.
  private static final Footprint SLACK = new Footprint(0, 0, 0, 100, 1 << 20, 8 << 20, 48 << 20);

  // An open handle remembers its last 65,536 keys and queue pair numbers, so as not to reuse them.
  private static final Footprint SLACK_WHILE_OPEN =
      new Footprint(0, 0, 0, 100, 20 << 20, 8 << 20, 48 << 20);

  private enum Mishap {
    REJECTED,
    NO_LISTENER,
    ABANDONED,
    WRONG_KEY,
    CLOSED_MIDWAY
  }

  private final Trial trial;
  private final Duration timeout = Watchdog.scaled(Watchdog.PATIENCE);
  private final Tally seen = new Tally();

  private Cycles(Trial trial) {
    this.trial = trial;
  }

  static String run(Trial trial, int rounds) throws RdmaException, InterruptedException {
    int warmUp = Math.min(WARM_UP, rounds);
    new Cycles(trial).repeat(warmUp, 0);
    Footprint atFirst = Footprint.take();
    Cycles cycles = new Cycles(trial);
    Footprint whileOpen = cycles.repeat(warmUp, rounds);
    return cycles.seen
        + "; with the devices open: "
        + whileOpen
        + "; closed: "
        + awaitReturnTo(atFirst, SLACK);
  }

  private Footprint repeat(int warmUp, int rounds) throws RdmaException, InterruptedException {
    try (Server server = new Server(trial.listen(), timeout, timeout, trial.random().split());
        Device device = trial.open()) {
      new Cycles(trial).runOn(device, server, warmUp);
      Footprint warm = Footprint.take();
      runOn(device, server, rounds);
      return awaitReturnTo(warm, SLACK_WHILE_OPEN);
    }
  }

  private void runOn(Device device, Server server, int rounds)
      throws RdmaException, InterruptedException {
    InetSocketAddress address = server.listener.address();
    InetSocketAddress vacant;
    try (Listener gone =
        server.listener.devices().getFirst().listen(new InetSocketAddress(trial.address(), 0))) {
      vacant = gone.address();
    }
    for (int round = 0; round < rounds; round++) {
      Verdict.reached(round);
      try (Device fresh = round % CYCLES_PER_NEW_HANDLE == 0 ? trial.open() : null;
          Session session =
              new Session(fresh == null ? device : fresh, LARGEST, timeout, trial.random())) {
        if (round % 10 == 9) {
          Mishap mishap = Mishap.values()[round / 10 % Mishap.values().length];
          suffer(mishap, session, mishap == Mishap.NO_LISTENER ? vacant : address);
          seen.count(mishap);
        } else {
          session.connect(address, timeout);
          String outcome = session.run(1 + trial.random().nextInt(6));
          Verdict.require(
              outcome.equals(Session.CLEAN),
              "a session failed for no reason",
              outcome,
              String.valueOf(session.queuePair.failure()));
          seen.count(outcome);
        }
      }
    }
    Watchdog.await("ending the server's sessions", server::isIdle);
  }

  private void suffer(Mishap mishap, Session session, InetSocketAddress address)
      throws RdmaException, InterruptedException {
    switch (mishap) {
      case REJECTED, NO_LISTENER -> {
        try (var _ = Watchdog.expect("a refusal");
            var _ = session.queuePair.connect(address, timeout)) {
          throw new AssertionError("a connection was made where none could be");
        } catch (RdmaException e) {
          Verdict.require(
              e.reason().name().equals(mishap.name()), "a refusal has the wrong reason", mishap, e);
        }
      }
      case ABANDONED -> {
        try (Connection attempt =
            session.queuePair.device().newConnection(PortSpace.RELIABLE, session.options())) {
          attempt.resolve(address, timeout);
          attempt.startConnect(session.queuePair, timeout);
          LockSupport.parkNanos(trial.random().nextLong(500_000));
        }
      }
      case WRONG_KEY -> {
        session.connect(address, timeout);
        session.readWithAWrongKey();
        session.run(0);
      }
      case CLOSED_MIDWAY -> {
        session.connect(address, timeout);
        session.startWhatFits(Integer.MAX_VALUE);
      }
    }
  }

  /** Sockets linger, and ended connections are remembered, for a bounded time. */
  static Footprint awaitReturnTo(Footprint earlier, Footprint slack) throws InterruptedException {
    Duration deadline = Watchdog.now().plus(Watchdog.scaled(Watchdog.PATIENCE));
    Footprint growth = Footprint.take().minus(earlier);
    while (!growth.isWithin(slack)) {
      Verdict.require(Watchdog.now().compareTo(deadline) < 0, "the process has grown", growth);
      Thread.sleep(500);
      growth = Footprint.take().minus(earlier);
    }
    return growth;
  }
}
