package io.verbs4j.c.manager;

import static io.verbs4j.linux.Errno.EADDRNOTAVAIL;

import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.CallFailure;
import io.verbs4j.c.verbs.Adapter;
import io.verbs4j.c.verbs.Context;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import io.verbs4j.ibverbs.abi.SocketAddresses;
import io.verbs4j.spi.Addresses;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;

/**
 * Binds and listens. A listener on roce takes any address but loopback from the host's other
 * processes, and programs bind port 0 just to choose a source or to find a device. So such a port
 * is held on loopback until it is listened on.
 */
public final class Binding {
  private Binding() {}

  public static long bind(Id id, long socketAddress) throws IOException {
    bind(id, Addressing.read(socketAddress));
    return 0;
  }

  public static long listen(Id id) throws IOException {
    if (id.stage == Id.Stage.NEW) {
      bind(id, Addressing.ANYWHERE);
    }
    if (id.stage != Id.Stage.LISTENING) {
      id.expect(Id.Stage.BOUND, "listen");
      takeAddress(id);
      id.stage = Id.Stage.LISTENING;
    }
    return 0;
  }

  private static void bind(Id id, InetSocketAddress address) throws IOException {
    id.expect(Id.Stage.NEW, "bind");
    InetAddress host = address.getAddress();
    if (!host.isAnyLocalAddress() && !Addresses.isLocal(host)) {
      throw new CallFailure(
          EADDRNOTAVAIL, host.getHostAddress() + " is not an address of this host");
    }
    for (Id other : BoundPort.holdersOf(id.space, address.getPort())) {
      takeAddress(other);
    }
    List<Adapter> adapters = AdapterChoice.forListener(id, host);
    Context context = host.isAnyLocalAddress() ? null : adapters.getFirst().managersContext();
    InetAddress loopback = InetAddress.getLoopbackAddress();
    id.holdsPortOnLoopback =
        address.getPort() == 0
            && !host.equals(loopback)
            && adapters.stream().anyMatch(Adapter::isRoce);
    id.port =
        BoundPort.bind(
            id, id.holdsPortOnLoopback ? new InetSocketAddress(loopback, 0) : address, adapters);
    InetSocketAddress bound = new InetSocketAddress(host, id.portNumber());
    id.stage = Id.Stage.BOUND;
    id.setSource(bound);
    SocketAddresses.write(CmId.SOURCE.address(id.address), bound);
    if (context != null) {
      id.use(context);
    }
  }

  private static void takeAddress(Id id) throws RdmaException {
    if (id.holdsPortOnLoopback) {
      InetSocketAddress bound = Objects.requireNonNull(id.source());
      id.releasePort();
      id.port = BoundPort.bind(id, bound, AdapterChoice.forListener(id, bound.getAddress()));
      id.holdsPortOnLoopback = false;
    }
  }
}
