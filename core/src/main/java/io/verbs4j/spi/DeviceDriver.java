package io.verbs4j.spi;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An open device. Core has checked every argument against the device's features and limits, and
 * closes children before their parents.
 */
public interface DeviceDriver {
  /** The state of a port now. */
  PortInfo port(int number) throws RdmaException;

  /**
   * Tells the driver which address the device was opened to reach, before the program gets it. Its
   * queue pairs should then offer a GID that a peer at that address can reach.
   */
  default void expectPeer(InetAddress peer) {}

  /** A fence that runs on every thread of this process, if the driver has one. */
  default @Nullable Fence processFence() {
    return null;
  }

  /** The value of each of its counters. Called without the control lock, also after close. */
  default Map<String, Long> counters() {
    return Map.of();
  }

  /** Creates a protection domain. */
  DomainDriver newDomain() throws RdmaException;

  /** Creates what feeds a completion queue. */
  CompletionDriver newCompletionQueue(CompletionContext context) throws RdmaException;

  /**
   * Creates the end of a connection that makes the request. It is also a {@link LookUpDriver} and a
   * {@link MulticastDriver} if the device has those features. The read depths are final.
   */
  ConnectingDriver newConnection(PortSpace space, ConnectionOptions options, ConnectionSink sink)
      throws RdmaException;

  /** Starts to listen. Port 0 asks for a free port. */
  ListenerDriver listen(InetSocketAddress address, PortSpace space, int backlog, ListenerSink sink)
      throws RdmaException;

  /**
   * A task that ends the device's threads and frees its descriptors if the program drops it with
   * its children open. Core holds the task strongly, so it must not refer to a child, or the device
   * is never collected.
   */
  default Runnable closerIfDropped() {
    return () -> {};
  }

  /** Ends the device's threads and frees it. Called without the control lock. */
  void close();
}
