package io.verbs4j.ibverbs;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.Failures;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Says what the connection manager's events and statuses mean on each transport. */
final class ConnectionFailures {
  // InfiniBand's reasons for a rejection, and its statuses for a datagram look-up.
  private static final int NO_RESOURCES = 3;
  private static final int TIMEOUT = 4;
  private static final int INVALID_SERVICE = 8;
  private static final int INVALID_MTU = 26;
  private static final int LOOKUP_UNSUPPORTED = 1;
  private static final int LOOKUP_REJECTED = 2;

  private ConnectionFailures() {}

  static RdmaException of(
      Adapter adapter,
      PortSpace space,
      ManagerEvent event,
      InetSocketAddress peer,
      boolean accepting) {
    ConnectionEvent.Type type = event.type();
    int status = event.status();
    byte[] data = event.offer().privateData();
    String text = HostPort.text(peer);
    if (type == ConnectionEvent.Type.DEVICE_REMOVAL) {
      return removal(adapter);
    }
    if (type == ConnectionEvent.Type.REJECTED) {
      return accepting
          ? new RdmaException(Reason.DISCONNECTED, text + " gave up").initStatus(status)
          : rejection(peer, status, data);
    }
    if (space.isDatagram() && status == LOOKUP_UNSUPPORTED) {
      return Failures.noListener(peer, status);
    }
    if (space.isDatagram() && status == LOOKUP_REJECTED) {
      return Failures.rejected(peer, status, data);
    }
    if (status == -Errno.ETIMEDOUT) {
      return Failures.timedOut("reaching " + text);
    }
    if (status > 0) {
      return new RdmaException(Reason.UNREACHABLE, text + " answered with status " + status)
          .initStatus(status);
    }
    ErrnoException cause = new ErrnoException(String.valueOf(type), -status);
    boolean resolving =
        type == ConnectionEvent.Type.ADDRESS_ERROR || type == ConnectionEvent.Type.ROUTE_ERROR;
    return (resolving
            ? unresolved(adapter, null, peer, cause)
            : Errors.of("connect to " + text, cause))
        .initStatus(status);
  }

  static RdmaException removal(Adapter adapter) {
    return new RdmaException(Reason.DEVICE_ERROR, adapter.name + " was removed");
  }

  /**
   * The failure that a disconnect's status stands for; null if the peer disconnected in good order.
   */
  static @Nullable RdmaException ofDisconnect(int status, InetSocketAddress peer) {
    if (status == 0) {
      return null;
    }
    return new RdmaException(
            Reason.PEER_LOST,
            "lost " + HostPort.text(peer) + ": " + Errno.describe(Math.abs(status)))
        .initStatus(status);
  }

  /** The event that an iWARP NIC would raise for what siw returns from the call. */
  static ManagerEvent asEvent(long id, int errno) {
    ConnectionEvent.Type type =
        switch (errno) {
          case Errno.ECONNREFUSED, Errno.ECONNRESET -> ConnectionEvent.Type.REJECTED;
          case Errno.ETIMEDOUT, Errno.EHOSTUNREACH, Errno.ENETUNREACH ->
              ConnectionEvent.Type.UNREACHABLE;
          default -> ConnectionEvent.Type.CONNECT_ERROR;
        };
    return new ManagerEvent(id, type, -errno, new PeerOffer(new byte[0], 0, 0), null, 0);
  }

  static RdmaException unresolved(
      Adapter adapter,
      @Nullable InetSocketAddress source,
      InetSocketAddress peer,
      ErrnoException cause) {
    String action = "reach " + HostPort.text(peer) + " through " + adapter.name;
    boolean badSource =
        source != null
            && (cause.errno() == Errno.EADDRINUSE || cause.errno() == Errno.EADDRNOTAVAIL);
    if (badSource || Errors.reason(cause.errno()) == Reason.OUT_OF_RESOURCES) {
      return Errors.of(action, cause);
    }
    return new RdmaException(
            Reason.UNREACHABLE,
            "cannot " + action + " (" + cause.getMessage() + ")",
            "check that the peer is up, and that its route leaves by the device's interface",
            cause)
        .initErrno(cause.errno());
  }

  /**
   * The failure of a handshake step. The kernel answers EINVAL if the peer has already left the
   * handshake.
   */
  static RdmaException lost(String step, InetSocketAddress peer, ErrnoException cause) {
    String action = step + " " + HostPort.text(peer);
    if (cause.errno() != Errno.EINVAL) {
      return Errors.of(action, cause);
    }
    return new RdmaException(
            Reason.DISCONNECTED,
            "cannot " + action + ", which may have given up (" + cause.getMessage() + ")",
            null,
            cause)
        .initErrno(cause.errno());
  }

  private static RdmaException rejection(InetSocketAddress peer, int status, byte[] data) {
    if (status == INVALID_SERVICE || (status == -Errno.ECONNREFUSED && data.length == 0)) {
      return Failures.noListener(peer, status);
    }
    if (status == TIMEOUT) {
      return Failures.timedOut("connecting to " + HostPort.text(peer)).initStatus(status);
    }
    if (status == INVALID_MTU) {
      return Failures.mtuRefused(peer, status);
    }
    if (status == NO_RESOURCES) {
      return new RdmaException(
              Reason.OUT_OF_RESOURCES, HostPort.text(peer) + " has no room for the connection")
          .initStatus(status);
    }
    return Failures.rejected(peer, status, data);
  }
}
