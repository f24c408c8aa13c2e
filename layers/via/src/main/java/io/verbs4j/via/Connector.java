package io.verbs4j.via;

import static io.verbs4j.via.ReturnCode.ERROR_RESOURCE;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.INVALID_STATE;
import static io.verbs4j.via.ReturnCode.NO_MATCH;
import static io.verbs4j.via.ReturnCode.SUCCESS;
import static io.verbs4j.via.ReturnCode.TIMEOUT;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.EventChannel;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A NIC handle's listener: matches connection requests, by discriminator, to waiting threads and
 * peer-to-peer attempts.
 */
final class Connector {
  /** A thread in {@link Vip#connectWait}. */
  private static final class Waiter {
    final NetAddress address;
    @Nullable ConnHandle request;

    Waiter(NetAddress address) {
      this.address = address;
    }
  }

  private final EventChannel events = Rdma.newEventChannel();

  // Guarded by the NIC handle's lock.
  private final Set<ConnectAttempt> attempts = new LinkedHashSet<>();

  private final NicHandle nic;
  private final List<Waiter> waiters = new ArrayList<>();
  private final Device device;
  private InetSocketAddress address;
  private boolean listening;
  private @Nullable RdmaException removal;

  /**
   * A port that was named is bound only when it is first needed, so that a handle that only makes
   * requests can have the same name as one that serves them.
   */
  Connector(NicHandle nic, Device device, InetSocketAddress address) throws RdmaException {
    this.nic = nic;
    this.device = device;
    this.address = address;
    if (address.getPort() == 0) {
      bind();
    }
  }

  NetAddress address() {
    return NetAddress.of(address.getAddress(), address.getPort());
  }

  /** The channel that has the events of the listener and of all connections. */
  EventChannel events() {
    return events;
  }

  /** Gives an attempt ticks, and the requests that it waits for. Needs the lock. */
  void add(ConnectAttempt attempt) {
    attempts.add(attempt);
  }

  void remove(ConnectAttempt attempt) {
    attempts.remove(attempt);
  }

  private void bind() throws RdmaException {
    // The listener is closed with the device.
    address = Rdma.listener(address).on(device).events(events).listen().address();
    listening = true;
  }

  private ReturnCode listen() {
    try {
      if (!listening) {
        bind();
      }
      return SUCCESS;
    } catch (RdmaException e) {
      return Log.failed(ERROR_RESOURCE, "cannot wait for connections", e);
    }
  }

  ReturnCode await(
      NetAddress local,
      long timeout,
      Out<NetAddress> remote,
      Out<ViAttributes> attributes,
      Out<ConnHandle> out) {
    Waiter waiter = new Waiter(local);
    try (var _ = nic.hold()) {
      ReturnCode code = nic.open && isLocal(local) ? listen() : INVALID_PARAMETER;
      if (code != SUCCESS) {
        return code;
      }
      waiters.add(waiter);
    }
    nic.await(() -> waiter.request != null || removal != null, timeout);
    try (var _ = nic.hold()) {
      waiters.remove(waiter);
      ConnHandle request = waiter.request;
      if (nic.open && request == null && removal != null) {
        return Log.failed(ERROR_RESOURCE, "cannot wait for connections", removal);
      }
      if (!nic.open || request == null) {
        return nic.open ? TIMEOUT : INVALID_PARAMETER;
      }
      remote.set(request.remoteAddress());
      attributes.set(request.remoteAttributes());
      out.set(request);
      return SUCCESS;
    }
  }

  ReturnCode request(
      ViHandle vi, NetAddress local, NetAddress remote, long timeout, Out<ViAttributes> out) {
    ConnectAttempt attempt;
    try (var _ = nic.hold()) {
      ReturnCode code = check(vi, local, remote, timeout);
      if (code != SUCCESS) {
        return code;
      }
      attempt = ConnectAttempt.begin(vi, false, local, remote, timeout);
      attempt.dial();
    }
    return attempt.await(out);
  }

  ReturnCode peerRequest(ViHandle vi, NetAddress local, NetAddress remote, long timeout) {
    try (var _ = nic.hold()) {
      // The end with the lower address connects, and retries until the other is there.
      int order = Arrays.compareUnsigned(local.encode(), remote.encode());
      ReturnCode code = order == 0 ? INVALID_PARAMETER : check(vi, local, remote, timeout);
      if (code == SUCCESS && order > 0) {
        code = listen();
      }
      if (code == SUCCESS) {
        ConnectAttempt attempt = ConnectAttempt.begin(vi, true, local, remote, timeout);
        if (order < 0) {
          attempt.dial();
        }
      }
      return code;
    }
  }

  ReturnCode peerOutcome(ViHandle vi, boolean block, Out<ViAttributes> out) {
    ConnectAttempt attempt;
    try (var _ = nic.hold()) {
      attempt = vi.attempt;
      if (!vi.open) {
        return INVALID_PARAMETER;
      }
      if (attempt == null || !attempt.isPeerToPeer()) {
        return INVALID_STATE;
      }
      if (!block) {
        return attempt.result(out);
      }
    }
    return attempt.await(out);
  }

  private ReturnCode check(ViHandle vi, NetAddress local, NetAddress remote, long timeout) {
    if (!vi.open || timeout == 0 || !isLocal(local) || !isUsable(remote)) {
      return INVALID_PARAMETER;
    }
    return vi.state == ViState.IDLE ? SUCCESS : INVALID_STATE;
  }

  private boolean isLocal(NetAddress local) {
    return local.hasHostOf(address()) && isUsable(local);
  }

  private static boolean isUsable(NetAddress address) {
    InetSocketAddress socket = address.socketAddress();
    return socket != null
        && socket.getPort() != 0
        && address.discriminator().length <= Offer.DISCRIMINATOR_BYTES;
  }

  /** Handles the pending connection events. Needs the lock. */
  void takeEvents() {
    for (ConnectionEvent event = events.poll(); event != null; event = events.poll()) {
      ConnectionRequest request = event.request();
      Object owner = event.connection().attachment();
      if (request != null) {
        requested(request);
      } else if (event.listener() != null) {
        removal = event.failure();
      } else if (owner instanceof ConnectAttempt attempt) {
        attempt.handle(event);
      } else if (owner instanceof ConnHandle pending) {
        pending.abandon();
      } else if (owner instanceof ViConnection link && ends(event)) {
        nic.drainCompletions();
        RdmaException failure = event.failure();
        link.lose(failure == null ? "the peer disconnected" : String.valueOf(failure.getMessage()));
        link.advance();
      }
    }
  }

  /**
   * Runs the attempts' timeouts and retries, and returns whether any attempt remains. Needs the
   * lock.
   */
  boolean expire(long now) {
    List.copyOf(attempts).forEach(attempt -> attempt.tick(now));
    return !attempts.isEmpty();
  }

  /** Fails every attempt under way. Needs the lock. */
  void failAttempts(ReturnCode code) {
    List.copyOf(attempts).forEach(attempt -> attempt.fail(code));
  }

  private static boolean ends(ConnectionEvent event) {
    return event.type() == ConnectionEvent.Type.DISCONNECTED
        || event.type() == ConnectionEvent.Type.DEVICE_REMOVAL;
  }

  private void requested(ConnectionRequest request) {
    Offer offer = Offer.decode(request.privateData(), request.peer().getAddress(), address());
    if (offer == null) {
      refuse(request, ReturnCode.ERROR_NOT_SUPPORTED);
      return;
    }
    if (offer.peerToPeer()) {
      for (ConnectAttempt attempt : attempts) {
        if (attempt.awaits(offer)) {
          attempt.accept(request, offer);
          return;
        }
      }
    } else {
      for (Waiter waiter : waiters) {
        if (waiter.request == null && waiter.address.equals(offer.to())) {
          waiter.request = new ConnHandle(nic, request, offer);
          nic.wakeWaiters();
          return;
        }
      }
    }
    refuse(request, NO_MATCH);
  }

  static void refuse(ConnectionRequest request, ReturnCode code) {
    try (request) {
      request.reject(Offer.refusal(code));
    } catch (RdmaException e) {
      Log.LOGGER.log(System.Logger.Level.DEBUG, "the client left before it was refused", e);
    }
  }
}
