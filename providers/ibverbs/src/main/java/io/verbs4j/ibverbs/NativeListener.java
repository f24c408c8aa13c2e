package io.verbs4j.ibverbs;

import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Poller;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import io.verbs4j.support.HostPort;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** One handle's share of a {@link ListeningId}. */
final class NativeListener implements ListenerDriver {
  // Core counts unanswered requests. The kernel counts unread ones, and drops those beyond its
  // backlog.
  private static final int LEAST_KERNEL_BACKLOG = 1024;

  private final ConnectionManager manager;
  private final InetAddress host;
  private final PortSpace space;
  private final ListenerSink sink;
  private final ListeningId id;
  private final Poller.Registration registration;
  private final Runnable removed = this::removed;
  private boolean closed;

  NativeListener(
      ConnectionManager manager,
      InetSocketAddress address,
      PortSpace space,
      int backlog,
      ListenerSink sink)
      throws RdmaException {
    this.manager = manager;
    this.space = space;
    this.sink = sink;
    Adapter adapter = manager.adapter();
    host = address.getAddress();
    InetSocketAddress bound = Reachability.withoutLoopback(manager.device, address);
    Reachability.checkListenAddress(adapter, bound.getAddress());
    ListeningId joined = null;
    try {
      joined =
          ListeningId.join(
              this, adapter.context, bound, space, Math.max(backlog, LEAST_KERNEL_BACKLOG));
      id = joined;
      registration = manager.watch(id.descriptor, id::readRequest);
    } catch (ErrnoException e) {
      closed = true;
      if (joined != null) {
        joined.leave(adapter.context);
      }
      throw Errors.of("listen on " + HostPort.text(address), e);
    }
    adapter.onRemoval(removed);
  }

  @Override
  public InetSocketAddress address() {
    return new InetSocketAddress(host, id.address.getPort());
  }

  @Override
  public void close() {
    closed = true;
    manager.adapter().forgetRemoval(removed);
    registration.cancel();
    id.leave(manager.adapter().context);
  }

  /** Reports that the listener's device has gone. Called on any thread, with no control lock. */
  void removed() {
    manager.execute(() -> {
      if (!closed) {
        sink.lost(ConnectionFailures.removal(manager.adapter()));
      }
    });
  }

  /**
   * Takes over a request, and returns false if that fails. Called on any handle's thread, with no
   * lock of ours.
   */
  boolean adopt(ManagerEvent request) {
    try {
      Call.RDMA_MIGRATE_ID.status(request.id(), manager.channel);
    } catch (ErrnoException e) {
      Errors.log(e);
      return false;
    }
    manager.execute(() -> {
      if (closed || !admits(request)) {
        Ids.refuse(request.id());
      } else {
        NativeConnection.passive(manager, space, request, sink);
      }
    });
    return true;
  }

  /**
   * Whether a request may reach this listener. A loopback listener really listens on an address
   * that is open to the network, so it takes only requests from this host.
   */
  private boolean admits(ManagerEvent request) {
    return !host.isLoopbackAddress()
        || Reachability.isFromItself(request.id(), manager.adapter(), space);
  }
}
