package io.verbs4j.roce.io;

import io.verbs4j.Gid;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Poller;
import io.verbs4j.linux.UnixSocket;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One end of a connection to a {@link PresenceSocket}. It calls back, and is used, under the
 * control lock.
 */
final class Probe {
  private static final int GID_BYTES = 16;

  private final RoceDevice device;
  private final UnixSocket socket;
  private final Consumer<Gid> onGid;
  private final Consumer<Probe> onEnd;
  private final Poller.Registration registration;
  private boolean closed;

  /** Takes ownership of the socket, even if this throws. */
  Probe(RoceDevice device, UnixSocket socket, Consumer<Gid> onGid, Consumer<Probe> onEnd)
      throws ErrnoException {
    this.device = device;
    this.socket = socket;
    this.onGid = onGid;
    this.onEnd = onEnd;
    try {
      registration = device.watch(socket.descriptor(), this::read);
    } catch (ErrnoException e) {
      socket.close();
      throw e;
    }
  }

  /** Connects to the presence socket that has a name, or returns null if none has. */
  static @Nullable Probe of(
      RoceDevice device, String name, Consumer<Gid> onGid, Consumer<Probe> onEnd)
      throws ErrnoException {
    try {
      return new Probe(device, UnixSocket.connect(name), onGid, onEnd);
    } catch (ErrnoException e) {
      if (e.errno() == Errno.ECONNREFUSED) {
        return null;
      }
      throw e;
    }
  }

  private void read() {
    synchronized (device.controlLock()) {
      if (closed) {
        return;
      }
      byte[] message = new byte[GID_BYTES];
      int length = receive(message);
      // Any local user can take a name, and must not steer packets off this host with it.
      if (length == GID_BYTES && Gid.of(message).toAddress().isLoopbackAddress()) {
        onGid.accept(Gid.of(message));
      } else if (length != UnixSocket.NOTHING) {
        close();
        onEnd.accept(this);
      }
    }
  }

  private int receive(byte[] message) {
    try {
      return socket.receive(message);
    } catch (ErrnoException notAPresenceSocket) {
      return UnixSocket.END;
    }
  }

  void close() {
    closed = true;
    registration.cancel();
    socket.close();
  }
}
