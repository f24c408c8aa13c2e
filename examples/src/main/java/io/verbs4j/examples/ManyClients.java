package io.verbs4j.examples;

import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.examples.manyclients.Clients;
import io.verbs4j.examples.manyclients.ReplyServer;
import io.verbs4j.examples.support.ChildProcess;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/**
 * A {@link ReplyServer} serves 1,000 clients in two other processes. One process is killed in the
 * middle of its requests, and the other's clients finish theirs.
 */
public final class ManyClients {
  private static final int CLIENTS = 1000;
  private static final int ROUNDS = 100;
  // A peer on another host may take two minutes to be given up.
  private static final Duration LONGEST_STEP = Duration.ofMinutes(3);

  private ManyClients() {}

  @SuppressWarnings("try") // Closing the doomed process early is what kills it.
  public static void main(String[] args) throws Exception {
    var anyPort = new InetSocketAddress("localhost", 0);
    try (Device device = Rdma.deviceFor(anyPort)) {
      ReplyServer server = new ReplyServer(device, anyPort, CLIENTS, ManyClients::square);
      try (server;
          ChildProcess doomed = clients(server, Long.MAX_VALUE);
          ChildProcess spared = clients(server, ROUNDS)) {
        serveUntil(
            server, () -> server.clients() == CLIENTS || !doomed.isAlive() || !spared.isAlive());
        System.out.println(server.clients() + " clients over " + device.info().provider());
        doomed.endInput();
        spared.endInput();

        serveUntil(server, () -> server.replies() >= 10 * CLIENTS);
        doomed.close();
        System.out.println("Killed " + CLIENTS / 2 + " of them");

        serveUntil(server, () -> server.clients() == 0 && !spared.isAlive());
        System.out.println("The others got " + spared.awaitSuccess().getFirst() + " right replies");
      }
      System.out.println("Buffers leaked: " + server.buffersTaken());
    }
  }

  private static int square(ByteBuffer message) {
    long number = message.getLong();
    message.putLong(0, number * number);
    return Long.BYTES;
  }

  private static ChildProcess clients(ReplyServer server, long rounds) throws Exception {
    String port = Integer.toString(server.address().getPort());
    return new ChildProcess(
        Clients.class, port, Integer.toString(CLIENTS / 2), Long.toString(rounds));
  }

  private static void serveUntil(ReplyServer server, BooleanSupplier done)
      throws InterruptedException {
    long deadline = System.nanoTime() + LONGEST_STEP.toNanos();
    while (!done.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0) {
        throw new IllegalStateException("gave up waiting, with " + server.clients() + " clients");
      }
      server.serve(Duration.ofMillis(100));
    }
  }
}
