package io.verbs4j.spark;

import io.verbs4j.Access;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.RdmaException;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.fabric.link.OwnHostName;
import io.verbs4j.link.connect.Acceptor;
import io.verbs4j.link.connect.VerbsLink;
import io.verbs4j.link.work.BackgroundDriver;
import io.verbs4j.link.work.Worker;
import io.verbs4j.link.work.WorkerLock;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Admits the executors that prove the secret, and tells them where blocks are. One thread answers
 * them all, since the data moves without it.
 */
final class BlockServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(BlockServer.class);
  private static final long RETRY_NANOS = 5_000_000;

  private final Registrations registrations;
  private final ServerAddress serverAddress;

  private final Function<Block, ManagedBuffer> files;
  private final BackgroundDriver background =
      new BackgroundDriver("verbs4j-spark-server", Duration.ZERO);
  private final Set<Session> sessions = new HashSet<>();
  private final Map<Device, ChunkPool> stages = new HashMap<>();
  private final Acceptor acceptor;
  private final List<Device> devices;

  // Only the server's one thread writes this buffer.
  private final ByteBuffer outgoing = ByteBuffer.allocate(Messages.LONGEST);

  /** Listens on {@code host}, unless the settings choose another address. */
  BlockServer(
      InetAddress host,
      Settings settings,
      SharedSecret secret,
      Function<Block, ManagedBuffer> files)
      throws IOException {
    this.files = files;
    registrations = new Registrations(settings.registeredBytes());
    Network network = settings.network();
    InetAddress chosen = network.address();
    InetSocketAddress address =
        chosen == null
            ? OwnHostName.toListenAt(new InetSocketAddress(host, network.firstPort()))
            : new InetSocketAddress(chosen, network.firstPort());
    synchronized (this) {
      acceptor =
          Acceptor.listen(
              address,
              network.lastPort(),
              ShuffleConnection.options(settings, secret),
              this::admit);
    }
    Listener listener = acceptor.listener();
    devices = listener.devices();
    serverAddress =
        new ServerAddress(
            chosen,
            listener.address().getPort(),
            devices.stream().map(device -> device.info().provider()).distinct().toList());
    LOG.info("Serving shuffle blocks at {} on {}", listener.address(), devices);
  }

  /** What a client needs to connect to this server. */
  ServerAddress serverAddress() {
    return serverAddress;
  }

  /** How much map output is registered. */
  long registeredBytes() {
    return registrations.bytes();
  }

  /** Unmaps the files of a shuffle, each as soon as no client reads it. */
  void forget(int shuffle) {
    registrations.forget(shuffle);
  }

  @Override
  public void close() {
    List<Session> open;
    synchronized (this) {
      acceptor.close();
      open = List.copyOf(sessions);
    }
    for (Session session : open) {
      session.lockAndClose();
    }
    devices.forEach(Device::close);
    registrations.close();
  }

  private synchronized void admit() {
    try {
      for (VerbsLink verbsLink; (verbsLink = acceptor.take(Duration.ZERO)) != null; ) {
        try {
          new Session(verbsLink).start();
        } catch (RuntimeException | Error e) {
          verbsLink.destroy();
          throw e;
        }
      }
    } catch (ClosedChannelException | InterruptedException _) {
      // The server has been closed, which disconnects the clients that were waiting.
    }
  }

  /** One client, under its worker's lock. */
  private final class Session implements Worker.Owner {
    private final Worker worker = new Worker(this, background, Duration.ZERO);
    private final WorkerLock lock = worker.lock;

    private final VerbsLink verbsLink;
    private final ShuffleConnection connection;
    private final BlockLocator locator;
    private Messages.@Nullable LocateRequest request;

    Session(VerbsLink verbsLink) {
      this.verbsLink = verbsLink;
      connection = new ShuffleConnection(verbsLink.link());
      Device device = verbsLink.queuePair().device();
      ChunkPool stage =
          stages.computeIfAbsent(device, _ -> new ChunkPool(device, Access.REMOTE_READ));
      locator = new BlockLocator(stage, files, registrations);
    }

    void start() {
      sessions.add(this);
      try (var _ = lock.hold()) {
        worker.add(verbsLink);
        worker.tickWithin(0);
      }
    }

    @Override
    public boolean progress() {
      try {
        ByteBuffer received = connection.tryReceive();
        if (received != null) {
          request = Messages.readRequest(received);
        }
        ByteBuffer answer = request == null ? null : locator.answer(request, outgoing.clear());
        if (answer != null) {
          request = null;
          connection.send(answer);
        } else if (request != null) {
          worker.tickWithin(RETRY_NANOS);
        }
        return received != null || answer != null;
      } catch (Throwable e) { // Whatever it is, closing tells the client.
        close();
        if (acceptor.isOpen()
            && !(e instanceof RdmaException known
                && known.reason() == RdmaException.Reason.DISCONNECTED)) {
          LOG.warn("Lost the connection from {}", verbsLink.route().destination(), e);
        }
        return false;
      }
    }

    @Override
    public void tick(long now) {
      verbsLink.link().tick(now);
      long nanos = verbsLink.link().tickNanos();
      if (nanos > 0) {
        worker.tickWithin(nanos);
      }
    }

    void lockAndClose() {
      try (var _ = lock.hold()) {
        close();
      }
    }

    /**
     * Ends the session. If a full heap interrupts this, the next {@link #progress} finds the link
     * ended and calls it again.
     */
    void close() {
      verbsLink.destroy();
      locator.close();
      worker.stop();
      synchronized (BlockServer.this) {
        sessions.remove(this);
      }
    }
  }
}
