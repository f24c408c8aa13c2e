package io.verbs4j.spi;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.DatagramPeer;
import io.verbs4j.RdmaException;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * Where a driver reports on a connection, with the control lock and no queue lock held. A report
 * that comes after the connection has ended is ignored.
 */
public interface ConnectionSink {
  /** The address is resolved. */
  void addressResolved();

  /** The route is resolved. */
  void routeResolved();

  /** The peer accepted. The queue pair is moved and {@link ConnectingDriver#establish} follows. */
  void responded(PeerOffer offer);

  /** The peer answered a datagram look-up. */
  void lookedUp(DatagramPeer peer, byte[] privateData);

  /** The peer confirmed our acceptance. */
  void established();

  /** A step failed, the requester gave up, or the device was removed. */
  void failed(ConnectionEvent.Type type, RdmaException cause);

  /** The connection ended; the cause is null if the peer disconnected in good order. */
  void disconnected(@Nullable RdmaException cause);

  /** A multicast group was joined. */
  void joined(InetAddress group, DatagramPeer peer);

  /** A multicast group could not be joined, or was lost. */
  void joinFailed(InetAddress group, RdmaException cause);

  /** Passes on an event that changes nothing, such as the end of time-wait. */
  void inform(ConnectionEvent.Type type);
}
