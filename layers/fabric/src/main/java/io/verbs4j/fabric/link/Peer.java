package io.verbs4j.fabric.link;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.spi.Pipe;

/** A pipe as its owner sees it. Used under its hub's lock. */
public interface Peer extends Pipe {
  /**
   * Called again and again while the peer is needed. It asks a quiet peer for a sign of life, and
   * fails the pipe if none comes for half the timeout.
   */
  void probe(long now, long timeoutNanos);

  /** Says goodbye, and frees the pipe. Its messages can no longer be read. */
  void close();

  /** Tells the peer why this end gives up, and frees the pipe. */
  void abort(CollectiveException why);
}
