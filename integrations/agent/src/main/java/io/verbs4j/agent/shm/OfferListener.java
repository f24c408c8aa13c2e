package io.verbs4j.agent.shm;

import io.verbs4j.agent.sockets.AgentThread;
import io.verbs4j.agent.sockets.Reason;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Poller;
import io.verbs4j.linux.UnixSocket;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A server's listener for offers to move the connections to one TCP port: a Unix socket named after
 * the port. There are several names, or slots, since processes can share a port, and an old process
 * may still hold connections.
 */
public final class OfferListener {
  static final int SLOTS = 8;

  private static final int BACKLOG = 1024;
  private static final int MOST_HANDSHAKES = 128;
  private static final long PAUSE_NANOS = 100_000_000;

  final int port;
  final int slot;
  private final UnixSocket socket;
  private final AgentThread thread;
  private final Poller.Registration registration;
  private int handshakes;
  private boolean closed;

  private OfferListener(int port, int slot, UnixSocket socket) throws IOException {
    this.port = port;
    this.slot = slot;
    this.socket = socket;
    thread = AgentThread.get();
    synchronized (this) {
      registration = thread.watch(socket.descriptor(), this::accept);
    }
  }

  /**
   * Listens under the first free name. Call before accepting any TCP connection: an earlier holder
   * of the name could replay a proof that it was sent.
   */
  public static OfferListener open(int port) throws IOException {
    for (int slot = 0; ; slot++) {
      UnixSocket socket;
      try {
        socket = UnixSocket.listen(name(port, slot), BACKLOG);
      } catch (ErrnoException e) {
        if (e.errno() != Errno.EADDRINUSE || slot == SLOTS - 1) {
          throw e;
        }
        continue;
      }
      try {
        return new OfferListener(port, slot, socket);
      } catch (Throwable e) {
        socket.close();
        throw e;
      }
    }
  }

  static String name(int port, int slot) {
    return "verbs4j-agent/" + port + "/" + slot;
  }

  public synchronized void close() {
    closed = true;
    registration.cancel();
    socket.close();
  }

  synchronized void handshakeEnded() {
    handshakes--;
    registration.setWatched(true);
  }

  private void accept() {
    UnixSocket client = take();
    if (client != null) {
      new ServerHandshake(this, client).start(() -> {});
    }
  }

  private synchronized @Nullable UnixSocket take() {
    try {
      UnixSocket client = closed ? null : socket.accept();
      if (client != null && ++handshakes >= MOST_HANDSHAKES) {
        registration.setWatched(false);
      }
      return client;
    } catch (IOException e) {
      registration.setWatched(false);
      thread.schedule(PAUSE_NANOS, () -> registration.setWatched(true));
      Reason.of(e).logOnce("connections to port " + port + " stay on TCP: " + e.getMessage());
      return null;
    }
  }
}
