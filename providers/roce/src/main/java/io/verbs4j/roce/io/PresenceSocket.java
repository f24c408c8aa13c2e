package io.verbs4j.roce.io;

import io.verbs4j.Gid;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Poller;
import io.verbs4j.linux.UnixSocket;
import io.verbs4j.soft.Timer;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Holds a name among the abstract Unix sockets of this network namespace. It tells each {@link
 * Probe} a GID, and keeps the socket open, so that the probe sees this process end. Guarded by the
 * control lock.
 */
final class PresenceSocket {
  private static final int BACKLOG = 4096;
  private static final int ACCEPTS_PER_TURN = 64;
  private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMillis(100);

  private final RoceDevice device;
  private final byte[] gid;
  private final UnixSocket socket;
  private final Poller.Registration registration;
  private final Timer pause;
  private final Set<Probe> callers = new HashSet<>();
  private boolean closed;

  PresenceSocket(RoceDevice device, String name, Gid gid) throws ErrnoException {
    this.device = device;
    this.gid = gid.toBytes();
    socket = UnixSocket.listen(name, BACKLOG);
    try {
      registration = device.watch(socket.descriptor(), this::accept);
    } catch (ErrnoException e) {
      socket.close();
      throw e;
    }
    pause = new Timer(device.reactor(), () -> registration.setWatched(true));
  }

  private void accept() {
    synchronized (device.controlLock()) {
      try {
        for (int turn = 0; turn < ACCEPTS_PER_TURN && !closed; turn++) {
          UnixSocket caller = socket.accept();
          if (caller == null) {
            return;
          }
          callers.add(new Probe(device, caller, _ -> {}, callers::remove));
          caller.send(gid, gid.length, -1);
        }
      } catch (ErrnoException e) {
        // Out of descriptors, most likely. The caller stays queued, and would keep the reactor
        // busy.
        Faults.LOG.log(System.Logger.Level.DEBUG, "cannot accept a local peer", e);
        registration.setWatched(false);
        pause.restart(PAUSE_AFTER_FAILURE);
      }
    }
  }

  void close() {
    closed = true;
    pause.cancel();
    registration.cancel();
    socket.close();
    List.copyOf(callers).forEach(Probe::close);
    callers.clear();
  }
}
