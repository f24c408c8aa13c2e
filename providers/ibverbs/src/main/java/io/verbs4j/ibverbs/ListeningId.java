package io.verbs4j.ibverbs;

import static io.verbs4j.linux.Pages.ALL;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.PortSpace;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import io.verbs4j.ibverbs.abi.ManagerLayout.EventChannel;
import io.verbs4j.linux.Descriptors;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The id that holds a port. The kernel lets one id have a wildcard address, for all devices, while
 * core listens on each device by itself. So the listeners of different devices share one, and
 * whichever of their threads reads a request hands it to the listener of the request's device.
 *
 * <p>Either wildcard serves both IP families, as it does for a {@link java.net.ServerSocket}. That
 * takes an id for each, since an iWARP device would give a dual-stack id IPv4 peers in IPv6's form.
 */
final class ListeningId {
  private static final List<ListeningId> ALL = new ArrayList<>();
  private static final int TRIES_FOR_A_FREE_PORT = 8;

  final InetSocketAddress address;
  final int descriptor;

  private final PortSpace space;
  private final long channel;
  private final List<Long> ids = new ArrayList<>();
  private final Map<Long, NativeListener> byContext = new HashMap<>();

  private ListeningId(InetSocketAddress wanted, PortSpace space, int backlog)
      throws ErrnoException {
    this.space = space;
    Descriptors.takeOne();
    channel = Call.RDMA_CREATE_EVENT_CHANNEL.pointer();
    descriptor = EventChannel.DESCRIPTOR.getInt(channel);
    try {
      address = new InetSocketAddress(wanted.getAddress(), bindAll(wanted));
      Call.RDMA_LISTEN.status(ids.getFirst(), backlog);
    } catch (ErrnoException e) {
      destroy();
      throw e;
    }
    if (ids.size() > 1) {
      // Before Linux 5.12, siw cannot keep the two families apart.
      Call.RDMA_LISTEN.quietly(ids.getLast(), backlog);
    }
  }

  /** Binds an id, and for a wildcard one for the other IP family too. Returns the port. */
  private int bindAll(InetSocketAddress wanted) throws ErrnoException {
    InetAddress host = wanted.getAddress();
    for (int tries = 1; ; tries++) {
      int port = bind(wanted);
      try {
        if (host.isAnyLocalAddress()) {
          String other = host instanceof Inet6Address ? "0.0.0.0" : "::";
          bind(new InetSocketAddress(InetAddress.ofLiteral(other), port));
        }
        return port;
      } catch (ErrnoException e) {
        if (e.errno() != Errno.EADDRINUSE) {
          // The host lacks the other family.
          Errors.log(e);
          return port;
        }
        if (wanted.getPort() != 0 || tries == TRIES_FOR_A_FREE_PORT) {
          throw e;
        }
        Call.RDMA_DESTROY_ID.quietly(ids.removeLast());
      }
    }
  }

  /** Adds a bound id, and returns its port. */
  private int bind(InetSocketAddress to) throws ErrnoException {
    long id = Ids.create(channel, space);
    try {
      Ids.keepToOneFamily(id);
      Ids.bind(id, to);
    } catch (ErrnoException e) {
      Call.RDMA_DESTROY_ID.quietly(id);
      // The address is known to be local, so EADDRNOTAVAIL here means a clash with a wildcard.
      throw e.errno() == Errno.EADDRNOTAVAIL
          ? new ErrnoException(Call.RDMA_BIND_ADDR.symbol(), Errno.EADDRINUSE)
          : e;
    }
    ids.add(id);
    return Ids.source(id).getPort();
  }

  static ListeningId join(
      NativeListener listener,
      long context,
      InetSocketAddress address,
      PortSpace space,
      int backlog)
      throws ErrnoException {
    synchronized (ALL) {
      for (ListeningId known : ALL) {
        if (known.address.equals(address) && known.space == space && known.add(context, listener)) {
          return known;
        }
      }
      ListeningId fresh = new ListeningId(address, space, backlog);
      fresh.add(context, listener);
      ALL.add(fresh);
      return fresh;
    }
  }

  void leave(long context) {
    synchronized (ALL) {
      synchronized (this) {
        byContext.remove(context);
        if (byContext.isEmpty()) {
          ALL.remove(this);
          destroy();
        }
      }
    }
  }

  synchronized void readRequest() {
    ManagerEvent event =
        byContext.isEmpty() ? null : ManagerEvent.take(channel, any -> space.isDatagram());
    // Only an id that is bound to one device's address gets this event.
    if (event != null && event.type() == ConnectionEvent.Type.DEVICE_REMOVAL) {
      byContext.values().forEach(NativeListener::removed);
    }
    if (event == null || event.type() != ConnectionEvent.Type.CONNECT_REQUEST) {
      return;
    }
    NativeListener listener = byContext.get(CmId.CONTEXT.get(event.id()));
    if (listener == null || !listener.adopt(event)) {
      Ids.refuse(event.id());
    }
  }

  private synchronized boolean add(long context, NativeListener listener) {
    return byContext.putIfAbsent(context, listener) == null;
  }

  private void destroy() {
    ids.forEach(Call.RDMA_DESTROY_ID::quietly);
    Call.RDMA_DESTROY_EVENT_CHANNEL.plain(channel, 0, 0);
  }
}
