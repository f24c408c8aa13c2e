package io.verbs4j;

import io.verbs4j.spi.PeerOffer;
import io.verbs4j.support.HostPort;
import io.verbs4j.waiting.Deadline;
import java.net.InetSocketAddress;
import java.time.Duration;

/**
 * A peer's request for a connection, which shows its device and address before it is answered.
 * Thread-safe. Closing one that has not been answered rejects it.
 */
public final class ConnectionRequest implements AutoCloseable {
  private final Listener listener;
  private final Connection connection;
  private final PeerOffer offer;

  ConnectionRequest(Listener listener, Connection connection, PeerOffer offer) {
    this.listener = listener;
    this.connection = connection;
    this.offer = offer;
  }

  /** The listener that it came to. */
  public Listener listener() {
    return listener;
  }

  /** The device that it arrived on, which is where the queue pair must be built. */
  public Device device() {
    return connection.device;
  }

  /** The peer's address. */
  public InetSocketAddress peer() {
    return connection.route().destination();
  }

  /** The connection that accepting completes, with its route. */
  public Connection connection() {
    return connection;
  }

  /** What the peer sent; see {@link Connection#privateData}. */
  public byte[] privateData() {
    return offer.privateData();
  }

  /** The most reads and atomics that this end may have in flight. */
  public int initiatorDepth() {
    return offer.usualInitiatorDepth();
  }

  /** How many reads and atomics the peer would like this end to serve. */
  public int responderResources() {
    return offer.responderResources();
  }

  /** Accepts with the default options: the peer's read depths, lowered to the device's limits. */
  public Connection accept(QueuePair queuePair, Duration timeout)
      throws RdmaException, InterruptedException {
    return accept(queuePair, ConnectionOptions.DEFAULT, timeout);
  }

  /**
   * Accepts with a queue pair that is in INIT, and waits for the peer to confirm. Post receives
   * first.
   *
   * @throws RdmaException if the peer gave up or does not confirm in time; the request is closed
   */
  public Connection accept(QueuePair queuePair, ConnectionOptions options, Duration timeout)
      throws RdmaException, InterruptedException {
    long deadline = Deadline.after(timeout);
    try {
      startAccept(queuePair, options, timeout);
      connection.finishStep(deadline, "accepting " + HostPort.text(peer()));
      return connection;
    } catch (RdmaException | InterruptedException e) {
      connection.close();
      throw e;
    }
  }

  /**
   * Accepts without waiting; ends in {@code ESTABLISHED} or a failure on the listener's channel. A
   * receive may complete before that. A datagram look-up is done on return, and has no event.
   */
  public Connection startAccept(QueuePair queuePair, ConnectionOptions options, Duration timeout)
      throws RdmaException {
    synchronized (connection.device.control) {
      connection.handshake.checkNotWithdrawn("accept");
      connection.checkOpen();
      queuePair.checkUsableOn(device());
      connection.handshake.accept(
          queuePair.control, options.patience(device()), Deadline.bounded(timeout));
      return connection;
    }
  }

  /**
   * For a caller that moves its queue pair itself before accepting with these options: as {@link
   * Connection#attributesFor}.
   */
  public Attributes attributesFor(QueuePairState state, ConnectionOptions options)
      throws RdmaException {
    synchronized (connection.device.control) {
      connection.checkOpen();
      return connection.handshake.attributesToAccept(state, options.patience(device()));
    }
  }

  /** Rejects it with no private data. */
  public void reject() throws RdmaException {
    reject(new byte[0]);
  }

  /** Rejects it, and closes it. The peer finds the data in {@link RdmaException#privateData}. */
  public void reject(byte[] privateData) throws RdmaException {
    synchronized (connection.device.control) {
      if (connection.handshake.queuePair() != null || connection.handshake.failure() == null) {
        connection.checkOpen();
        connection.handshake.reject(privateData);
      }
    }
    connection.close();
  }

  /** Rejects it, unless it has been accepted; the connection then lives on. */
  @Override
  public void close() {
    synchronized (connection.device.control) {
      if (connection.handshake.queuePair() == null) {
        connection.close();
      }
    }
    connection.device.closeIfAbandoned();
  }
}
