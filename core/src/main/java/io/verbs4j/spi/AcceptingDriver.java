package io.verbs4j.spi;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.RdmaException;
import java.time.Duration;

/** The end that a request, or a datagram look-up, has come to. */
public interface AcceptingDriver extends ConnectionDriver {
  /**
   * Accepts with a queue pair that is ready to send, and final read depths. Ends in {@link
   * ConnectionSink#established} or a failure; a datagram look-up is done on return.
   */
  void accept(QueuePairDriver queuePair, ConnectionOptions options, Duration timeout)
      throws RdmaException;

  /** Rejects the request. Core then closes the driver. */
  void reject(byte[] privateData) throws RdmaException;
}
