package io.verbs4j.fabric.spi;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.EventQueue;
import io.verbs4j.fabric.GroupOptions;
import java.io.IOException;
import java.util.ServiceLoader;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A plug-in that carries collectives, found by {@link ServiceLoader} and chosen by {@link
 * GroupOptions#withOffload}. Each endpoint has an instance of its own.
 *
 * <p>The endpoint, called the owner, calls the provider and the objects that it creates under one
 * lock. No call may block.
 */
public interface PeerProvider extends AutoCloseable {
  /** The name that selects this provider. */
  String name();

  /** Whether the provider can carry a collective at all. The owner asks once for each. */
  boolean supports(Collective collective);

  /** Opens the provider's event queue as a peer of the owner's. The owner closes it. */
  default PeerEventQueue openEventQueue(
      @Nullable Set<EventQueue.Flag> flags, @Nullable EventQueue owner) {
    return PeerEventQueue.open(name(), flags, owner);
  }

  /** Prepares to serve an endpoint. If this throws, the endpoint does not open. */
  default void open(GroupOptions options) throws IOException {}

  /**
   * Starts to serve a group, on every member at once. The provider must call {@link
   * Membership#accept} on all of them or {@link Membership#decline} on all of them, now or from a
   * later call.
   */
  PeerGroup join(Membership membership);

  /** Undoes {@link #open}, once its groups are closed. */
  @Override
  default void close() {}
}
