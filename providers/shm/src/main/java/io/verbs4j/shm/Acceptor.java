package io.verbs4j.shm;

import io.verbs4j.RdmaException;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.linux.Poller;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.soft.Timer;
import io.verbs4j.soft.linux.SystemFailures;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Listens on a name, and passes on each allowed peer with its first message. */
final class Acceptor {
  private static final int KERNEL_BACKLOG = 4096;
  private static final int ACCEPTS_PER_TURN = 64;
  private static final int MOST_SILENT_PEERS = 1024;
  private static final Duration PAUSE_AFTER_FAULT = Duration.ofMillis(100);

  /**
   * Takes a peer and its first message. Called with the control lock held; owns the socket unless
   * it throws.
   */
  interface FirstMessageHandler {
    void greet(PeerSocket socket, Message first, @Nullable MemoryFile file) throws ErrnoException;
  }

  private final ShmDevice device;
  private final FirstMessageHandler greeter;
  private final UnixSocket listening;
  private final Timer retry;
  private final SequencedSet<PendingPeer> silent = new LinkedHashSet<>();
  private final Set<RdmaException.Reason> warnedOf = ConcurrentHashMap.newKeySet();
  private Poller.Registration registration;
  private boolean closed;

  /** Needs the control lock, as does {@link #close}. */
  Acceptor(ShmDevice device, String name, FirstMessageHandler greeter) throws ErrnoException {
    this.device = device;
    this.greeter = greeter;
    retry = new Timer(device.reactor(), this::resume);
    listening = UnixSocket.listen(name, KERNEL_BACKLOG);
    try {
      registration = device.watch(listening.descriptor(), this::acceptSome);
    } catch (ErrnoException e) {
      listening.close();
      throw e;
    }
  }

  void close() {
    closed = true;
    retry.cancel();
    registration.cancel();
    listening.close();
    List.copyOf(silent).forEach(PendingPeer::dismiss);
  }

  private void acceptSome() {
    synchronized (device.controlLock()) {
      try {
        for (int left = ACCEPTS_PER_TURN; left > 0 && !closed; left--) {
          UnixSocket accepted = listening.accept();
          if (accepted == null) {
            return;
          }
          admit(new PeerSocket(accepted));
        }
      } catch (ErrnoException e) {
        // The socket stays readable, so without a pause a lack of descriptors would be a busy loop.
        warn(SystemFailures.of("cannot accept a peer", e));
        registration.cancel();
        retry.restart(PAUSE_AFTER_FAULT);
      }
    }
  }

  /**
   * Logs a refused connection. Peers decide how often that happens, so only the first of each kind
   * is a warning.
   */
  private void warn(RdmaException problem) {
    Faults.LOG.log(
        warnedOf.add(problem.reason()) ? System.Logger.Level.WARNING : System.Logger.Level.DEBUG,
        "refused a connection: " + problem.getMessage());
  }

  private void resume() {
    synchronized (device.controlLock()) {
      try {
        if (!closed) {
          registration = device.watch(listening.descriptor(), this::acceptSome);
        }
      } catch (ErrnoException e) {
        retry.restart(PAUSE_AFTER_FAULT);
      }
    }
  }

  private void admit(PeerSocket socket) throws ErrnoException {
    try {
      device.checkUser(socket.peerUser());
    } catch (RdmaException e) {
      Faults.LOG.log(System.Logger.Level.DEBUG, e.getMessage());
      socket.send(Message.of(Message.Type.DENIED));
      socket.close();
      return;
    }
    if (silent.size() >= MOST_SILENT_PEERS) {
      silent.getFirst().dismiss();
    }
    PendingPeer newcomer = new PendingPeer(socket);
    silent.add(newcomer);
    newcomer.deadline.restart(device.patience);
    socket.handleWith(newcomer);
    socket.startReading(device);
  }

  private final class PendingPeer implements PeerSocket.Handler {
    private final PeerSocket socket;
    private final Timer deadline = new Timer(device.reactor(), this::dismiss);

    PendingPeer(PeerSocket socket) {
      this.socket = socket;
    }

    void dismiss() {
      synchronized (device.controlLock()) {
        if (stopWaiting()) {
          socket.close();
        }
      }
    }

    private boolean stopWaiting() {
      deadline.cancel();
      return silent.remove(this);
    }

    @Override
    public void received(Message message, @Nullable MemoryFile file) {
      synchronized (device.controlLock()) {
        try {
          if (stopWaiting()) {
            greeter.greet(socket, message, file);
          }
        } catch (ErrnoException e) {
          warn(SystemFailures.of("cannot map a peer's link", e));
          socket.close();
        }
      }
    }

    @Override
    public void ended(@Nullable RdmaException cause) {
      if (cause != null && cause.reason() == RdmaException.Reason.INCOMPATIBLE_PEER) {
        warn(cause);
      }
      dismiss();
    }
  }
}
