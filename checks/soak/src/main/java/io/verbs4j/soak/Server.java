package io.verbs4j.soak;

import io.verbs4j.ConnectionRequest;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Serves a {@link Session} to each client that greets, and rejects the others. */
final class Server implements AutoCloseable {
  private static final int THREADS = 8;

  final Listener listener;
  private final Duration keepalive;
  private final Duration timeout;
  private final Consumer<String> endings;
  private final AtomicInteger sessions = new AtomicInteger();
  private final List<Thread> threads = new ArrayList<>();

  /** Owns the listener. */
  Server(Listener listener, Duration keepalive, Duration timeout, SplittableRandom random) {
    this(listener, keepalive, timeout, random, _ -> {});
  }

  /** The same, and tells how each session ended. */
  Server(
      Listener listener,
      Duration keepalive,
      Duration timeout,
      SplittableRandom random,
      Consumer<String> endings) {
    this.endings = endings;
    this.listener = listener;
    this.keepalive = keepalive;
    this.timeout = timeout;
    for (int i = 0; i < THREADS; i++) {
      SplittableRandom own = random.split();
      threads.add(Thread.ofPlatform().daemon().name("server-" + i).start(() -> serve(own)));
    }
  }

  boolean isIdle() {
    return sessions.get() == 0;
  }

  private void serve(SplittableRandom random) {
    try {
      for (ConnectionRequest request = next(); request != null; request = next()) {
        sessions.incrementAndGet();
        answer(request, random);
        sessions.decrementAndGet();
      }
    } catch (RdmaException | InterruptedException e) {
      throw new AssertionError("the server failed", e);
    }
  }

  private @Nullable ConnectionRequest next() throws InterruptedException {
    try {
      return listener.await(Rdma.FOREVER);
    } catch (IllegalStateException closed) {
      return null;
    }
  }

  private void answer(ConnectionRequest request, SplittableRandom random)
      throws RdmaException, InterruptedException {
    try (request) {
      Greeting greeting = Greeting.decode(request.privateData());
      if (greeting == null) {
        return;
      }
      try (Session session = new Session(request.device(), greeting.largest(), keepalive, random)) {
        try {
          session.accept(request, greeting, timeout);
        } catch (RdmaException clientGaveUp) {
          return;
        }
        endings.accept(session.run(0));
      }
    }
  }

  /** Waits for the sessions to end. */
  @Override
  public void close() {
    try (var _ = Watchdog.expect("closing the listener")) {
      listener.close();
    }
    try {
      for (Thread thread : threads) {
        Verdict.require(
            thread.join(Watchdog.scaled(Watchdog.PATIENCE.multipliedBy(3))),
            "a server thread outlasted its listener");
      }
    } catch (InterruptedException e) {
      throw new AssertionError("interrupted", e);
    }
  }
}
