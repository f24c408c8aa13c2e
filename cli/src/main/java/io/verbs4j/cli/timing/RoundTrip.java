package io.verbs4j.cli.timing;

import java.io.IOException;

/**
 * One end's part in a latency test. A client starts and then finishes each round trip; the server
 * of a ping-pong finishes the client's message and then starts its reply.
 */
public interface RoundTrip {
  /** Posts the next operation. Work that need not delay the post comes after it. */
  void start() throws IOException, InterruptedException;

  /** Waits for the next arrival. */
  void finish() throws IOException, InterruptedException;
}
