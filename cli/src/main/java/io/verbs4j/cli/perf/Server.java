package io.verbs4j.cli.perf;

import io.verbs4j.Access;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Limit;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.WaitSet;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Scope;
import io.verbs4j.support.HostPort;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The answering end. It serves one client's session at a time. */
final class Server {
  private static final Duration TIMEOUT = Duration.ofSeconds(15);

  private final Listener listener;
  private final long mostBytes;
  private boolean saidGoodbye;

  /** Refuses a run whose buffers take more than {@code mostBytes}. */
  Server(Listener listener, long mostBytes) {
    this.mostBytes = mostBytes;
    this.listener = listener;
  }

  /** Waits for a client and serves it. Throws if it leaves before it has said that it is done. */
  void serveClient() throws RdmaException, InterruptedException {
    while (true) {
      try (ConnectionRequest request = listener.await(Rdma.FOREVER)) {
        Greeting greeting = request == null ? null : read(request);
        if (request != null && greeting != null) {
          if (greeting.run() == null) {
            serveSession(request, greeting.session());
            return;
          }
          refuse(request, "the session has ended");
        }
      }
    }
  }

  private void serveSession(ConnectionRequest opening, int session)
      throws RdmaException, InterruptedException {
    try (Scope scope = new Scope()) {
      ProtectionDomain domain =
          scope.add(opening.device().newProtectionDomain(), ProtectionDomain::close);
      MemoryRegion goodbye = scope.add(domain.allocate(1, Access.LOCAL_WRITE), MemoryRegion::close);
      QueuePair control = scope.add(domain.queuePair().depth(1).build(), QueuePair::close);
      control.postReceive(0, goodbye, 0, 1);
      scope.add(opening.accept(control, TIMEOUT), Connection::close);
      WaitSet news = scope.add(Rdma.newWaitSet(Duration.ZERO), WaitSet::close);
      news.add(listener);
      news.add(control.receiveCompletions());
      while (control.receiveCompletions().poll(last -> saidGoodbye = last.isSuccess(), 1) == 0) {
        try (ConnectionRequest request = listener.poll()) {
          if (request == null) {
            news.await((_, _) -> {}, Rdma.FOREVER);
          } else {
            answer(request, session);
          }
        }
      }
      if (!saidGoodbye) {
        throw new CommandFailure(
            "the client at " + HostPort.text(opening.peer()) + " disconnected before it was done");
      }
    }
  }

  private void answer(ConnectionRequest request, int session)
      throws RdmaException, InterruptedException {
    Greeting greeting = read(request);
    if (greeting == null) {
      return;
    }
    Greeting.Run run = greeting.run();
    if (run == null || greeting.session() != session) {
      refuse(request, "it is busy with another client");
      return;
    }
    RunEnd end = prepare(request, run.plan());
    if (end == null) {
      return;
    }
    try (end) {
      Responder responder = new Responder(end, run.target());
      ConnectionOptions offer = ConnectionOptions.DEFAULT.withPrivateData(end.offer().encode());
      try (var _ = request.accept(end.queuePair(), offer, TIMEOUT)) {
        responder.serve();
      } catch (RunEnded expected) {
        // Whether the client meant to end the run shows in how its session ends.
      }
    }
  }

  /** Null if it had to refuse the request. */
  private @Nullable RunEnd prepare(ConnectionRequest request, Plan plan) throws RdmaException {
    String obstacle =
        plan.bufferBytes() > mostBytes
            ? "that needs a --max-memory of %s MiB"
                .formatted(Math.ceilDiv(plan.bufferBytes(), 1 << 20))
            : plan.obstacle(request.device().info());
    if (obstacle == null) {
      try {
        return RunEnd.open(request.device(), plan, true);
      } catch (RdmaException | IllegalArgumentException e) {
        obstacle = String.valueOf(e.getMessage());
      }
    }
    refuse(request, obstacle);
    return null;
  }

  /** Null if it had to refuse the request. */
  private static @Nullable Greeting read(ConnectionRequest request) throws RdmaException {
    try {
      return Greeting.decode(request.privateData());
    } catch (IllegalArgumentException e) {
      refuse(request, String.valueOf(e.getMessage()));
      return null;
    }
  }

  private static void refuse(ConnectionRequest request, String reason) throws RdmaException {
    long room = request.device().info().limit(Limit.REJECT_DATA_BYTES);
    request.reject(Greeting.encodeRefusal(reason, room));
  }
}
