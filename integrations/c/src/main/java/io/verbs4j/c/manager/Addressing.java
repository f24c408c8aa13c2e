package io.verbs4j.c.manager;

import static io.verbs4j.ibverbs.abi.Constants.AF_IB;
import static io.verbs4j.ibverbs.abi.Constants.AF_INET;
import static io.verbs4j.ibverbs.abi.Constants.AF_INET6;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_OPTION_ID;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_OPTION_ID_ACK_TIMEOUT;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_OPTION_ID_AFONLY;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_OPTION_ID_REUSEADDR;
import static io.verbs4j.ibverbs.abi.Constants.RDMA_OPTION_ID_TOS;
import static io.verbs4j.linux.Errno.EINVAL;
import static io.verbs4j.linux.Errno.EOPNOTSUPP;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.c.bridge.CHeap;
import io.verbs4j.c.bridge.CallFailure;
import io.verbs4j.c.verbs.Adapter;
import io.verbs4j.c.verbs.Adapters;
import io.verbs4j.c.verbs.Context;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.ManagerLayout.Ipv4;
import io.verbs4j.ibverbs.abi.SocketAddresses;
import io.verbs4j.linux.Pages;
import io.verbs4j.spi.Addresses;
import io.verbs4j.spi.TimerCodes;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Resolves addresses and routes, which also gives a connecting id its device. */
public final class Addressing {
  static final InetSocketAddress ANYWHERE =
      new InetSocketAddress(InetAddress.ofLiteral("0.0.0.0"), 0);

  private Addressing() {}

  public static long devices(long countTo) throws IOException {
    List<Context> contexts = new ArrayList<>();
    for (Adapter adapter : Adapters.all()) {
      contexts.add(adapter.managersContext());
    }
    return CHeap.listOf(contexts, countTo);
  }

  /** A software device resolves at once, so the event is there on return. */
  public static long resolveAddress(Id id, long source, long destination)
      throws IOException, InterruptedException {
    InetSocketAddress peer = read(destination);
    if (id.stage != Id.Stage.BOUND) {
      id.expect(Id.Stage.NEW, "resolve an address");
      if (source != 0 && Ipv4.FAMILY.get(source) != 0) {
        id.setSource(read(source));
      }
    }
    // An id that connects needs its port only as a number.
    id.releasePort();
    Context context =
        id.hasDevice()
            ? id.context()
            : AdapterChoice.forAddress(id, peer.getAddress()).managersContext();
    InetSocketAddress chosen = id.source();
    if (chosen != null
        && context.isRoce()
        && Addresses.isLocal(chosen.getAddress())
        && Addresses.isLocal(peer.getAddress())) {
      // The peer's process may hold the chosen address, so the device's private address is used
      // instead.
      chosen = new InetSocketAddress(ANYWHERE.getAddress(), chosen.getPort());
      id.setSource(chosen);
    }
    try (Connection probe = context.device().newConnection(id.space, id.options)) {
      Route route = probe.resolve(peer, context.device().patience());
      if (route.source().getPort() != 0) {
        id.setSource(
            new InetSocketAddress(
                chosen == null ? ANYWHERE.getAddress() : chosen.getAddress(),
                route.source().getPort()));
      }
      id.use(context);
      Routes.show(id, route);
      id.destination = peer;
      id.stage = Id.Stage.ADDRESS_RESOLVED;
      id.postUnlessEnded(ConnectionEvent.Type.ADDRESS_RESOLVED);
    } catch (RdmaException e) {
      if (e.reason() == RdmaException.Reason.ADDRESS_UNAVAILABLE) {
        throw e;
      }
      new UnreadEvent(id, ConnectionEvent.Type.ADDRESS_ERROR).failedWith(e).post();
    }
    return id.finishCall();
  }

  public static long resolveRoute(Id id) throws IOException {
    id.expect(Id.Stage.ADDRESS_RESOLVED, "resolve a route");
    id.stage = Id.Stage.ROUTE_RESOLVED;
    id.postUnlessEnded(ConnectionEvent.Type.ROUTE_RESOLVED);
    return id.finishCall();
  }

  public static long setOption(Id id, int level, int name, long value, long bytes) {
    boolean isFlag = name == RDMA_OPTION_ID_REUSEADDR || name == RDMA_OPTION_ID_AFONLY;
    if (level != RDMA_OPTION_ID
        || !(isFlag || name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT)) {
      throw new UnsupportedOperationException("an id has no option " + name + " at level " + level);
    }
    if (bytes != (isFlag ? Integer.BYTES : 1)) {
      throw new IllegalArgumentException(
          "the option has " + (isFlag ? Integer.BYTES : 1) + " byte(s), not " + bytes);
    }
    int number =
        isFlag ? Field.INTEGER.getInt(value) : Byte.toUnsignedInt(Pages.ALL.get(JAVA_BYTE, value));
    switch (name) {
      case RDMA_OPTION_ID_TOS -> id.setTypeOfService(number);
      case RDMA_OPTION_ID_ACK_TIMEOUT ->
          id.setAckTimeout(TimerCodes.ackTimeout(Objects.checkIndex(number, 32)));
      case RDMA_OPTION_ID_AFONLY -> id.ownFamilyOnly = number != 0;
      default -> {
        // REUSEADDR needs nothing: a port is free as soon as its listener has closed.
      }
    }
    return 0;
  }

  static InetSocketAddress read(long socketAddress) {
    long family = socketAddress == 0 ? 0 : Ipv4.FAMILY.get(socketAddress);
    if (family != AF_INET && family != AF_INET6) {
      throw new CallFailure(
          family == AF_IB ? EOPNOTSUPP : EINVAL,
          "an address is IPv4 or IPv6, not of the family " + family);
    }
    return SocketAddresses.read(socketAddress);
  }
}
