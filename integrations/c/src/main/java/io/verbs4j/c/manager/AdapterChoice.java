package io.verbs4j.c.manager;

import static io.verbs4j.linux.Errno.ENODEV;

import io.verbs4j.Feature;
import io.verbs4j.c.bridge.CallFailure;
import io.verbs4j.c.verbs.Adapter;
import io.verbs4j.c.verbs.Adapters;
import java.net.InetAddress;
import java.util.List;

/**
 * Chooses an id's device. The address alone decides, as a host's routes would, so both ends of a
 * connection choose alike, whoever listens at the moment.
 */
final class AdapterChoice {
  private AdapterChoice() {}

  static Adapter forAddress(Id id, InetAddress host) {
    boolean staysOnHost = host.isLoopbackAddress() || host.isAnyLocalAddress();
    List<Adapter> serving = serving(id);
    return serving.stream()
        .filter(adapter -> staysOnHost || !adapter.isShm())
        .findFirst()
        .orElse(serving.getFirst());
  }

  static List<Adapter> forListener(Id id, InetAddress host) {
    return host.isAnyLocalAddress() ? serving(id) : List.of(forAddress(id, host));
  }

  private static List<Adapter> serving(Id id) {
    List<Adapter> serving =
        Adapters.all().stream()
            .filter(adapter -> !id.isDatagram() || adapter.info().has(Feature.UNRELIABLE_DATAGRAM))
            .toList();
    if (serving.isEmpty()) {
      throw new CallFailure(ENODEV, "no device serves the port space " + id.space);
    }
    return serving;
  }
}
