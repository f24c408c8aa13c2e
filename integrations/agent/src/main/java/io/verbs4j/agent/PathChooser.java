package io.verbs4j.agent;

import io.verbs4j.agent.nic.Nic;
import io.verbs4j.agent.shm.OfferListener;
import io.verbs4j.agent.shm.OfferSender;
import io.verbs4j.agent.sockets.AgentThread;
import io.verbs4j.agent.sockets.Connection;
import io.verbs4j.agent.sockets.ConnectionMover;
import io.verbs4j.agent.sockets.Reason;
import io.verbs4j.support.Subnet;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Chooses a path for each connection: applies the options, and tries shared memory before a NIC.
 */
final class PathChooser implements ConnectionMover {
  private final Options options;
  private volatile @Nullable Routes routes;

  /**
   * The address filter and the NIC path. Created with the first socket, when the JDK's networking
   * has started.
   */
  record Routes(Options.Peers peers, @Nullable Nic nic) {}

  PathChooser(Options options) {
    this.options = options;
  }

  @Override
  public boolean isEager() {
    return options.eager;
  }

  @Override
  public boolean covers(InetAddress peer, int serverPort) {
    return options.coversPort(serverPort) && routes().peers().test(peer);
  }

  @Override
  public boolean mayUseNic(InetAddress peer) {
    return nicFor(peer) != null;
  }

  @Override
  public @Nullable Runnable listen(InetSocketAddress address) throws IOException {
    if (!options.coversPort(address.getPort())) {
      return null;
    }
    Nic nic = nicFor(address.getAddress());
    if (nic != null) {
      nic.listen();
    }
    return options.usesShm() ? OfferListener.open(address.getPort())::close : null;
  }

  @Override
  public void offer(Connection connection) throws IOException {
    AgentThread.get().execute(() -> choose(connection));
  }

  private void choose(Connection connection) {
    try {
      if (connection.mayMove() && !(options.usesShm() && OfferSender.offerIfLocal(connection))) {
        Nic nic = nicFor(connection.peer().getAddress());
        if (nic == null) {
          connection.stayOnTcp(
              Reason.NO_PATH, "the peer is not on this host, and no NIC leads to it");
        } else {
          nic.offer(connection);
        }
      }
    } catch (IOException | RuntimeException | Error e) {
      connection.fail(e);
    }
  }

  private @Nullable Nic nicFor(InetAddress address) {
    return options.usesShm() && address.isLoopbackAddress() ? null : routes().nic();
  }

  private Routes routes() {
    Routes made = routes;
    return made != null ? made : makeRoutes();
  }

  @SuppressWarnings("SystemOut") // As for the options that are read at the start.
  private synchronized Routes makeRoutes() {
    if (routes == null) {
      List<String> providers = options.nicProviders();
      boolean hasNic =
          providers.contains("iwarp")
              || (!providers.isEmpty() && Files.isDirectory(Path.of("/dev/infiniband")));
      try {
        routes =
            new Routes(
                options.peers(),
                hasNic ? new Nic(providers, options.nicPort, options.secretFile) : null);
      } catch (IllegalArgumentException e) {
        System.err.println("verbs4j agent: staying out, since " + e.getMessage());
        routes = new Routes(new Options.Peers(List.of(Subnet.NONE), List.of()), null);
      }
    }
    return routes;
  }
}
