package io.verbs4j.agent.sockets;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Moves connections from TCP to other paths. Any of the program's threads may call it. */
public interface ConnectionMover {
  /** Whether a connection is offered at its first use, which then waits for the answer. */
  boolean isEager();

  /** Whether the options let such a connection move. */
  boolean covers(InetAddress peer, int serverPort);

  boolean mayUseNic(InetAddress peer);

  /**
   * Starts to accept offers for a listener's connections. Returns the task that stops accepting
   * them, or null.
   */
  @Nullable Runnable listen(InetSocketAddress address) throws IOException;

  /** Offers a connection to its server in the background, and tells the connection the result. */
  void offer(Connection connection) throws IOException;
}
