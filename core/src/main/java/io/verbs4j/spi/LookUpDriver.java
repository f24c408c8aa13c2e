package io.verbs4j.spi;

import io.verbs4j.RdmaException;
import java.time.Duration;

/** A {@link ConnectingDriver} in a datagram port space, where it looks up and never connects. */
public interface LookUpDriver {
  /** Ends in {@link ConnectionSink#lookedUp} or a failure. The queue pair is ready to send. */
  void lookUp(QueuePairDriver queuePair, Duration timeout) throws RdmaException;
}
