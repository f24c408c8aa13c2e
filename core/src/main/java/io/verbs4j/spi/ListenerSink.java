package io.verbs4j.spi;

import io.verbs4j.RdmaException;
import org.jspecify.annotations.Nullable;

/** Where a driver reports connection requests, with the control lock held. */
public interface ListenerSink {
  /**
   * Reports a request.
   *
   * @return where to report on it from now on, or null if the backlog is full, in which case the
   *     driver refuses and frees it
   */
  @Nullable ConnectionSink requested(AcceptingDriver connection, PeerOffer offer);

  /** The device has gone, and no request can come. Core closes the driver before this returns. */
  void lost(RdmaException cause);
}
