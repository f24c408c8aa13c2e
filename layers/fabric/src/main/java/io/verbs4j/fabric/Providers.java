package io.verbs4j.fabric;

import io.verbs4j.fabric.software.SoftwareProvider;
import io.verbs4j.fabric.spi.Membership;
import io.verbs4j.fabric.spi.PeerEventQueue;
import io.verbs4j.fabric.spi.PeerGroup;
import io.verbs4j.fabric.spi.PeerProvider;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An endpoint's peer providers and their event queues: software first, then any offload. */
final class Providers {
  private record Peer(PeerEventQueue queue, EventQueue.Binding reporter) {}

  private final PeerProvider software;
  final @Nullable PeerProvider offload;
  final @Nullable String whyNoOffload;
  private final Set<Collective> mask = EnumSet.noneOf(Collective.class);
  private final List<Peer> peers = new ArrayList<>();

  Providers(GroupOptions options) throws IOException {
    String name = options.offload();
    boolean wanted = !name.isEmpty() && !name.equals(SoftwareProvider.NAME);
    software = Objects.requireNonNullElseGet(find(SoftwareProvider.NAME), SoftwareProvider::new);
    offload = wanted ? find(name) : null;
    whyNoOffload = wanted && offload == null ? "no provider is named '" + name + "'" : null;
    if (offload != null) {
      offload.open(options);
      Stream.of(Collective.values()).filter(offload::supports).forEach(mask::add);
    }
  }

  boolean offloads(Collective collective) {
    return mask.contains(collective);
  }

  String softwareName() {
    return software.name();
  }

  PeerGroup joinSoftware(Membership membership) {
    return software.join(membership);
  }

  String offloadName() {
    return offload == null ? "" : offload.name();
  }

  /** Opens each provider's event queue as a peer of the owner's. If one fails, none stays open. */
  void bind(EventQueue owner) {
    try {
      for (PeerProvider provider :
          offload == null ? List.of(software) : List.of(software, offload)) {
        PeerEventQueue queue = provider.openEventQueue(Set.of(EventQueue.Flag.PEER), owner);
        peers.add(new Peer(queue, queue.bindReporter("the endpoint")));
      }
    } catch (RuntimeException e) {
      unbind();
      throw e;
    }
  }

  EventQueue.Binding reporter(boolean ofOffload) {
    return (ofOffload ? peers.getLast() : peers.getFirst()).reporter;
  }

  /** Stops at the first queue that refuses to close; calling again goes on from there. */
  void unbind() {
    while (!peers.isEmpty()) {
      peers.getLast().reporter.close();
      peers.getLast().queue.close();
      peers.removeLast();
    }
  }

  void close() {
    if (offload != null) {
      offload.close();
    }
    software.close();
  }

  private static @Nullable PeerProvider find(String name) {
    return Stream.of(
            ServiceLoader.load(PeerProvider.class, PeerProvider.class.getClassLoader()),
            ServiceLoader.load(PeerProvider.class))
        .flatMap(ServiceLoader::stream)
        .map(ServiceLoader.Provider::get)
        .filter(provider -> provider.name().equals(name))
        .findFirst()
        .orElse(null);
  }
}
