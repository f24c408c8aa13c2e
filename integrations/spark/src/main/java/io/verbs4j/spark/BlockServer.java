package io.verbs4j.spark;

import io.verbs4j.Access;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.RdmaException;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.fabric.link.OwnName;
import io.verbs4j.link.connect.Acceptor;
import io.verbs4j.link.connect.Circuit;
import io.verbs4j.link.work.Caretaker;
import io.verbs4j.link.work.Worker;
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

  final Registrations registrations;
  final Ticket ticket;

  private final Function<Block, ManagedBuffer> files;
  private final Caretaker caretaker = new Caretaker("verbs4j-spark-server", Duration.ZERO);
  private final Set<Session> sessions = new HashSet<>();
  private final Map<Device, Chunks> stages = new HashMap<>();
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
            ? OwnName.toListenAt(new InetSocketAddress(host, network.firstPort()))
            : new InetSocketAddress(chosen, network.firstPort());
    synchronized (this) {
      acceptor =
          Acceptor.listen(address, network.lastPort(), Line.options(settings, secret), this::admit);
    }
    Listener listener = acceptor.listener();
    devices = listener.devices();
    ticket =
        new Ticket(
            chosen,
            listener.address().getPort(),
            devices.stream().map(device -> device.info().provider()).distinct().toList());
    LOG.info("Serving shuffle blocks at {} on {}", listener.address(), devices);
  }

  @Override
  public void close() {
    List<Session> open;
    synchronized (this) {
      acceptor.close();
      open = List.copyOf(sessions);
    }
    for (Session session : open) {
      try (var _ = session.worker.lock.hold()) {
        session.close();
      }
    }
    devices.forEach(Device::close);
    registrations.close();
  }

  private synchronized void admit() {
    try {
      for (Circuit circuit; (circuit = acceptor.take(Duration.ZERO)) != null; ) {
        try {
          new Session(circuit).start();
        } catch (RuntimeException | Error e) {
          circuit.destroy();
          throw e;
        }
      }
    } catch (ClosedChannelException | InterruptedException _) {
      // The server has been closed, which disconnects the clients that were waiting.
    }
  }

  /** One client, under its worker's lock. */
  private final class Session implements Worker.Owner {
    final Worker worker = new Worker(this, caretaker, Duration.ZERO);

    private final Circuit circuit;
    private final Line line;
    private final Locator locator;
    private Messages.@Nullable Question question;

    Session(Circuit circuit) {
      this.circuit = circuit;
      line = new Line(circuit.link());
      Device device = circuit.queuePair().device();
      Chunks stage = stages.computeIfAbsent(device, _ -> new Chunks(device, Access.REMOTE_READ));
      locator = new Locator(stage, files, registrations);
    }

    void start() {
      sessions.add(this);
      try (var _ = worker.lock.hold()) {
        worker.add(circuit);
        worker.tickWithin(0);
      }
    }

    @Override
    public boolean progress() {
      try {
        ByteBuffer received = line.tryReceive();
        if (received != null) {
          question = Messages.readQuestion(received);
        }
        ByteBuffer answer = question == null ? null : locator.answer(question, outgoing.clear());
        if (answer != null) {
          question = null;
          line.send(answer);
        } else if (question != null) {
          worker.tickWithin(RETRY_NANOS);
        }
        return received != null || answer != null;
      } catch (Throwable e) { // Whatever it is, closing tells the client.
        close();
        if (acceptor.isOpen()
            && !(e instanceof RdmaException known
                && known.reason() == RdmaException.Reason.DISCONNECTED)) {
          LOG.warn("Lost the connection from {}", circuit.route().destination(), e);
        }
        return false;
      }
    }

    @Override
    public void tick(long now) {
      circuit.link().tick(now);
      long nanos = circuit.link().tickNanos();
      if (nanos > 0) {
        worker.tickWithin(nanos);
      }
    }

    /**
     * Ends the session. If a full heap interrupts this, the next {@link #progress} finds the link
     * ended and calls it again.
     */
    void close() {
      circuit.destroy();
      locator.close();
      worker.stop();
      synchronized (BlockServer.this) {
        sessions.remove(this);
      }
    }
  }
}
