package io.verbs4j.c.manager;

import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.c.verbs.Adapter;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A port that ids have bound. It has a listener from the bind on, since nothing else can hold a
 * port. A wildcard serves both IP versions, so it may have an id for each.
 */
final class BoundPort {
  private static final Map<Listener, BoundPort> ALL = new HashMap<>();

  private final Listener listener;
  private final PortSpace space;
  private final Map<Id, InetAddress> holders = new LinkedHashMap<>();
  private boolean knownOrphaned;

  private BoundPort(Listener listener, PortSpace space) {
    this.listener = listener;
    this.space = space;
  }

  static BoundPort bind(Id id, InetSocketAddress address, List<Adapter> adapters)
      throws RdmaException {
    BoundPort port =
        ALL.values().stream().filter(held -> held.canShare(id, address)).findFirst().orElse(null);
    if (port == null) {
      List<Device> devices = new ArrayList<>();
      for (Adapter adapter : adapters) {
        devices.add(adapter.device());
      }
      Listener listener =
          Rdma.listener(address)
              .on(devices.toArray(new Device[0]))
              .portSpace(id.space)
              .events(EventTranslator.SOURCE)
              .listen();
      port = new BoundPort(listener, id.space);
      ALL.put(listener, port);
    }
    port.holders.put(id, address.getAddress());
    return port;
  }

  static List<Id> holdersOf(PortSpace space, int number) {
    return ALL.values().stream()
        .filter(held -> held.space == space && held.number() == number)
        .flatMap(held -> held.holders.keySet().stream())
        .toList();
  }

  /** The ids of a listener whose last device has gone. As in Linux, a wildcard is not told. */
  static List<Id> orphaned(Listener listener) {
    BoundPort port = ALL.get(listener);
    if (port == null || port.knownOrphaned || listener.isOpen()) {
      return List.of();
    }
    port.knownOrphaned = true;
    return listener.address().getAddress().isAnyLocalAddress()
        ? List.of()
        : List.copyOf(port.holders.keySet());
  }

  /** The id that listens for a request, if any does. */
  static @Nullable Id listenerFor(ConnectionRequest request) {
    BoundPort port = ALL.get(request.listener());
    Id found = null;
    for (Map.Entry<Id, InetAddress> holder :
        (port == null ? Map.<Id, InetAddress>of() : port.holders).entrySet()) {
      Id id = holder.getKey();
      boolean fits = sameFamily(holder.getValue(), request.peer().getAddress());
      if (id.stage == Id.Stage.LISTENING && (fits || (found == null && !id.ownFamilyOnly))) {
        found = id;
      }
    }
    return found;
  }

  int number() {
    return listener.address().getPort();
  }

  void release(Id id) {
    holders.remove(id);
    if (holders.isEmpty()) {
      ALL.remove(listener);
      listener.close();
    }
  }

  private boolean canShare(Id id, InetSocketAddress address) {
    return id.space == space
        && address.getPort() == number()
        && address.getAddress().isAnyLocalAddress()
        && holders.values().stream()
            .allMatch(held -> held.isAnyLocalAddress() && !sameFamily(held, address.getAddress()));
  }

  private static boolean sameFamily(InetAddress one, InetAddress other) {
    return one instanceof Inet4Address == other instanceof Inet4Address;
  }
}
