package io.verbs4j.soak;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.Transport;
import io.verbs4j.shm.CorruptPeer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Opens more half-finished connections than a listener keeps. */
final class Floods {
  private static final int SOCKETS = 1200;
  private static final int REQUESTS = 64;
  private static final int BACKLOG = 16;
  private static final int ROCE_PORT = 4791;

  private Floods() {}

  /** Returns once the listener has served its usual clients while the flood stood. */
  static void run(Listener listener, Device attacker, SplittableRandom random, Tally seen)
      throws IOException, InterruptedException {
    Device victim = listener.devices().getFirst();
    List<AutoCloseable> held = new ArrayList<>();
    try (Listener small =
        Rdma.listener(new InetSocketAddress(listener.address().getAddress(), 0))
            .on(victim)
            .backlog(BACKLOG)
            .listen()) {
      for (int i = 0; i < SOCKETS && !victim.info().isHardware(); i++) {
        held.add(knock(victim.info().transport(), listener.address(), random));
      }
      List<Connection> attempts = new ArrayList<>();
      for (int i = 0; i < REQUESTS; i++) {
        QueuePair queuePair = attacker.defaultDomain().queuePair().depth(1).build();
        Connection attempt = attacker.newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
        attempt.resolve(small.address(), Watchdog.scaled(Watchdog.PATIENCE));
        attempt.startConnect(queuePair, Rdma.FOREVER);
        attempts.add(attempt);
        held.addAll(List.of(attempt, queuePair));
      }
      Watchdog.await(
          "refusing what exceeds the backlog",
          () ->
              attempts.stream().filter(attempt -> attempt.failure() != null).count()
                  >= REQUESTS - BACKLOG);
      Kills.awaitRecovery(seen);
      seen.count("floods");
    } finally {
      for (AutoCloseable each : held) {
        try {
          each.close();
        } catch (Exception e) {
          Verdict.fail(e);
        }
      }
    }
  }

  /** Says nothing, the start of a request, or nonsense. */
  private static AutoCloseable knock(
      Transport transport, InetSocketAddress listener, SplittableRandom random) throws IOException {
    byte[] nonsense = new byte[random.nextInt(300)];
    random.nextBytes(nonsense);
    return switch (transport) {
      case SHARED_MEMORY ->
          CorruptPeer.knock(listener, random.nextInt(8) == 0 ? nonsense : new byte[0]);
      case IWARP -> {
        SocketChannel socket = SocketChannel.open(listener);
        byte[] start = "MPA ID Req Frame".getBytes(StandardCharsets.US_ASCII);
        socket.write(
            random.nextInt(8) == 0
                ? ByteBuffer.wrap(nonsense)
                : ByteBuffer.wrap(start, 0, random.nextInt(start.length)));
        yield socket;
      }
      default -> {
        try (DatagramChannel socket = DatagramChannel.open()) {
          socket.send(
              ByteBuffer.wrap(nonsense), new InetSocketAddress(listener.getAddress(), ROCE_PORT));
        }
        yield () -> {};
      }
    };
  }
}
