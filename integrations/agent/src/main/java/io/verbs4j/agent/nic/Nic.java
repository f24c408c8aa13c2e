package io.verbs4j.agent.nic;

import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.agent.sockets.AddressPair;
import io.verbs4j.agent.sockets.Connection;
import io.verbs4j.agent.sockets.Reason;
import io.verbs4j.channel.ChannelListener;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.support.Threads;
import io.verbs4j.support.Workers;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Finds the agent at the other end of a connection. Servers listen on one of a few ports of their
 * NICs, and not on the program's own port, which an iWARP NIC shares with TCP.
 */
public final class Nic {
  /** How many ports a host's agents share. */
  public static final int PORTS = 8;

  private static final int THREADS = 4;
  private static final int MOST_HOSTS = 4096;
  private static final long REMEMBER_NANOS = Duration.ofMinutes(10).toNanos();
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);

  private final List<String> providers;
  private final int firstPort;
  private final SecretFile secret;
  // Separate pools, so that two hosts that make offers to each other never wait for each other's
  // threads.
  private final Workers calling = new Workers(Reason.LOG, "verbs4j-agent-call", THREADS);
  private final Workers answering = new Workers(Reason.LOG, "verbs4j-agent-answer", THREADS);
  private final Semaphore room = new Semaphore(THREADS);
  private final AtomicBoolean listening = new AtomicBoolean();
  private final LinkedHashMap<InetSocketAddress, LastSearch> servers = new LinkedHashMap<>();

  /**
   * The result of the last search for a server's agent: its port slot, or else why there is none.
   */
  private record LastSearch(int slot, Reason reason, String cause, long time) {
    boolean rulesOut() {
      return slot < 0 && System.nanoTime() - time < REMEMBER_NANOS;
    }
  }

  public Nic(List<String> providers, int firstPort, @Nullable Path secretFile) {
    this.providers = providers;
    this.firstPort = firstPort;
    secret = new SecretFile(secretFile);
  }

  /**
   * Starts to accept offers, for all of the program's listeners. The first call waits until the NIC
   * is listening.
   */
  public void listen() {
    if (!listening.getAndSet(true)) {
      Thread starter = Threads.daemon("verbs4j-agent-start", this::serve);
      starter.start();
      var _ = Threads.join(starter, CONNECT_TIMEOUT);
    }
  }

  /** Offers a connection in the background. */
  public void offer(Connection connection) {
    calling.execute(() -> {
      try {
        search(connection);
      } catch (IOException | InterruptedException | RuntimeException | Error e) {
        connection.fail(e);
      }
    });
  }

  private void search(Connection connection) throws IOException, InterruptedException {
    InetSocketAddress server = connection.peer();
    LastSearch known = recall(server);
    if (known != null && known.rulesOut()) {
      connection.stayOnTcp(known.reason, known.cause);
      return;
    }
    boolean answered = false;
    Reason reason = Reason.PEER_WITHOUT_AGENT;
    String cause = "no agent on the server's NIC has it";
    for (int i = 0; i < PORTS; i++) {
      int slot = (i + (known == null ? 0 : Math.max(0, known.slot))) % PORTS;
      InetSocketAddress agent = new InetSocketAddress(server.getAddress(), firstPort + slot);
      AddressPair ends = connection.ends();
      try (NicHandshake handshake =
          new NicHandshake(
              MessageChannel.connect(agent, options()), secret.read(), agent.getPort())) {
        if (handshake.offer(connection, ends)) {
          remember(server, new LastSearch(slot, reason, cause, 0));
          return;
        }
        answered = true;
      } catch (NicHandshake.Refusal e) {
        reason = e.reason;
        cause = e.cause();
      } catch (RdmaException e) {
        switch (e.reason()) {
          case NO_LISTENER, REJECTED, PROTOCOL_ERROR -> {}
          case PERMISSION_DENIED -> {
            reason = Reason.NOT_PROVED;
            cause =
                "an agent on the server's host has another secret; both need the same " + secret;
          }
          case INCOMPATIBLE_PEER -> {
            reason = Reason.OTHER_VERSION;
            cause = e.toString();
          }
          default -> {
            reason = Reason.of(e) == Reason.LIMIT ? Reason.LIMIT : Reason.NO_PATH;
            cause = e.toString();
            i = PORTS;
          }
        }
      }
    }
    if (!connection.isConnected()) {
      connection.answered();
    } else if (reason == Reason.PEER_WITHOUT_AGENT && connection.isYoung()) {
      connection.tryLater(cause);
    } else {
      // Do not remember a failure that says nothing about the next connection: a shortage here, or
      // a known agent that does not know this one.
      if (reason != Reason.LIMIT && !(answered && known != null && known.slot >= 0)) {
        remember(server, new LastSearch(-1, reason, cause, System.nanoTime()));
      }
      connection.stayOnTcp(reason, cause);
    }
  }

  private synchronized @Nullable LastSearch recall(InetSocketAddress server) {
    return servers.get(server);
  }

  private synchronized void remember(InetSocketAddress server, LastSearch memory) {
    servers.putLast(server, memory);
    if (servers.size() > MOST_HOSTS) {
      servers.pollFirstEntry();
    }
  }

  private void serve() {
    ChannelListener listener;
    try {
      listener = bind();
    } catch (IOException | RuntimeException | Error e) {
      Reason.of(e).logOnce("connections from other hosts stay on TCP: " + e);
      return;
    }
    Threads.daemon(
            "verbs4j-agent-listen",
            () ->
                Threads.repeat(
                    Reason.LOG, "cannot take an offer over a NIC", () -> accept(listener)))
        .start();
  }

  private ChannelListener bind() throws IOException {
    for (int slot = 0; ; slot++) {
      try {
        return ChannelListener.listen(new InetSocketAddress(firstPort + slot), options());
      } catch (RdmaException e) {
        if (e.reason() != RdmaException.Reason.ADDRESS_IN_USE || slot == PORTS - 1) {
          throw e;
        }
      }
    }
  }

  private boolean accept(ChannelListener listener) {
    try {
      room.acquireUninterruptibly();
      NicHandshake handshake;
      try {
        handshake =
            new NicHandshake(
                listener.accept(Rdma.FOREVER), secret.read(), listener.address().getPort());
      } catch (Throwable e) {
        room.release();
        throw e;
      }
      answering.execute(() -> {
        try (handshake) {
          handshake.answer();
        } finally {
          room.release();
        }
      });
      return true;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private ChannelOptions options() throws IOException {
    return ChannelOptions.DEFAULT
        .withProviders(providers.toArray(String[]::new))
        .withSecret(secret.read())
        .withConnectTimeout(CONNECT_TIMEOUT)
        .withMaxMessageBytes(NicHandshake.MAX_MESSAGE_BYTES);
  }
}
