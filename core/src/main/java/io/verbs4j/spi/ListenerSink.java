package io.verbs4j.spi;

import org.jspecify.annotations.Nullable;

/** Where a driver reports connection requests, with the control lock held. */
@FunctionalInterface
public interface ListenerSink {
  /**
   * Reports a request.
   *
   * @return where to report on it from now on, or null if the backlog is full, in which case the
   *     driver refuses and frees it
   */
  @Nullable ConnectionSink requested(AcceptingDriver connection, PeerOffer offer);
}
