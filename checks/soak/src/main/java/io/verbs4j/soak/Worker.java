package io.verbs4j.soak;

import io.verbs4j.CompletionStatus;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Set;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * A client or server in a process of its own. It takes a line {@code ADDRESS PORT} to listen at or
 * connect to, prints a line for each session, and finishes when its input ends.
 */
final class Worker {
  static final Duration KEEPALIVE = Duration.ofMillis(400);
  static final Duration LONG_SILENCE = KEEPALIVE.multipliedBy(3);
  static final String READY = "ready";
  static final String SESSION = "session";

  private static final Duration TIMEOUT = Duration.ofSeconds(1);
  private static final int LARGEST = 128 << 10;

  // The failures that a dead, paused or unreachable peer explains. Protocol and access errors are
  // not among them.
  private static final Set<Reason> REFUSALS =
      Set.of(
          Reason.NO_LISTENER,
          Reason.REJECTED,
          Reason.TIMED_OUT,
          Reason.UNREACHABLE,
          Reason.DISCONNECTED,
          Reason.PEER_LOST);
  private static final Set<String> ENDINGS =
      Set.of(
          Session.CLEAN,
          Session.SILENT,
          // An acceptor that gives up on the confirmation withdraws its reply.
          Reason.REJECTED.name(),
          Reason.DISCONNECTED.name(),
          Reason.PEER_LOST.name(),
          CompletionStatus.RETRY_EXCEEDED.name());

  private final DeviceOptions devices;
  private final SplittableRandom random;
  private final BufferedReader input =
      new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
  private volatile @Nullable InetSocketAddress target;

  private Worker(DeviceOptions devices, SplittableRandom random) {
    this.devices = devices;
    this.random = random;
  }

  /** Takes the role, provider, device, seed and slowdown. */
  public static void main(String[] args) throws IOException, InterruptedException {
    Verdict.install();
    Verdict.during("the " + args[0]);
    Watchdog.start(Integer.parseInt(args[4]));
    Worker worker =
        new Worker(Trial.devices(args[1], args[2]), new SplittableRandom(Long.parseLong(args[3])));
    System.out.println("started");
    if (args[0].equals("server")) {
      worker.serve();
    } else {
      worker.call();
    }
    Watchdog.await(
        "freeing the library's threads and mappings", Footprint::holdsNothingOfTheLibrary);
  }

  private void serve() throws IOException {
    InetSocketAddress address = nextAddress();
    if (address != null) {
      try (Server server =
          new Server(
              Rdma.listen(address, devices),
              Watchdog.scaled(KEEPALIVE),
              Watchdog.scaled(TIMEOUT),
              random,
              Worker::checkEnding)) {
        System.out.println(READY + " " + server.listener.address().getPort());
        input.transferTo(Writer.nullWriter());
      }
    }
  }

  private void call() throws RdmaException, InterruptedException {
    target = nextAddress();
    Thread.ofPlatform()
        .daemon()
        .start(() -> {
          while (target != null) {
            target = nextAddress();
          }
        });
    try (Device device = Rdma.open(devices)) {
      System.out.println(READY + " 0");
      for (InetSocketAddress server = target; server != null; server = target) {
        runSession(device, server);
      }
    }
  }

  private void runSession(Device device, InetSocketAddress server)
      throws RdmaException, InterruptedException {
    Session session = new Session(device, LARGEST, Watchdog.scaled(KEEPALIVE), random);
    String outcome;
    try (session) {
      session.connect(server, Watchdog.scaled(TIMEOUT));
      // Mostly short, so that much of the time goes to connecting and closing.
      outcome = session.run(1 + random.nextInt(4 << random.nextInt(9)));
      checkEnding(outcome);
    } catch (RdmaException e) {
      Verdict.require(REFUSALS.contains(e.reason()), "a connection failed for the wrong reason", e);
      outcome = "connect:" + e.reason();
      Thread.sleep(20);
    }
    System.out.println(SESSION + " " + outcome + " " + session.completed());
  }

  private static void checkEnding(String outcome) {
    Verdict.require(ENDINGS.contains(outcome), "a session ended for the wrong reason", outcome);
  }

  private @Nullable InetSocketAddress nextAddress() {
    try {
      String line = input.readLine();
      if (line == null) {
        return null;
      }
      String[] words = line.split(" ", -1);
      return new InetSocketAddress(InetAddress.ofLiteral(words[0]), Integer.parseInt(words[1]));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
