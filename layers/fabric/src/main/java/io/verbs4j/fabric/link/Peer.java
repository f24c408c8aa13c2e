package io.verbs4j.fabric.link;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.spi.Pipe;

/** A pipe as its owner sees it. Used under its hub's lock. */
public interface Peer extends Pipe {
  /**
   * Pings a quiet peer, and fails the pipe if no answer comes for half the timeout. Call it
   * repeatedly while the peer is needed.
   */
  void probe(long now, long timeoutNanos);

  /** Closes the pipe in good order, and frees it. Its messages can no longer be read. */
  void close();

  /** Tells the peer why this end gives up, and frees the pipe. */
  void abort(CollectiveException why);
}
