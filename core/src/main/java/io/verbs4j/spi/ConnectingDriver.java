package io.verbs4j.spi;

import io.verbs4j.RdmaException;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The end of a connection that makes the request. */
public interface ConnectingDriver extends ConnectionDriver {
  /** Ends in {@link ConnectionSink#addressResolved} or a failure. */
  void resolveAddress(
      @Nullable InetSocketAddress source, InetSocketAddress destination, Duration timeout)
      throws RdmaException;

  /** Ends in {@link ConnectionSink#routeResolved} or a failure. */
  void resolveRoute(Duration timeout) throws RdmaException;

  /** Ends in {@link ConnectionSink#responded} or a failure. */
  void connect(QueuePairDriver queuePair, Duration timeout) throws RdmaException;

  /**
   * Completes the handshake after {@link ConnectionSink#responded}, once the queue pair is ready.
   */
  void establish() throws RdmaException;

  /** What the driver can tell of a connect that has had no answer in time; null if nothing. */
  default @Nullable RdmaException timeoutCause() {
    return null;
  }
}
