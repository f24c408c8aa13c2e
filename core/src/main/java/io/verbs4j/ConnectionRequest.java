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

  /** The listener that the request came to. */
  public Listener listener() {
    return listener;
  }

  /** The device that the request arrived on, which is where the queue pair must be built. */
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

  /**
   * As {@link #accept(QueuePair, ConnectionOptions, Duration)} with the default options: the peer's
   * read depths, lowered to the device's limits.
   */
  public Connection accept(QueuePair queuePair, Duration timeout)
      throws RdmaException, InterruptedException {
    return accept(queuePair, ConnectionOptions.DEFAULT, timeout);
  }

  /**
   * Accepts with a queue pair that is in INIT, and waits for the peer to confirm. Post receives
   * first. The caller closes both the connection and the queue pair.
   *
   * @throws RdmaException if the peer gave up or does not confirm in time; the request is then
   *     closed
   * @throws IllegalArgumentException if the queue pair is of another device handle, or the options
   *     exceed the device's limits
   * @throws IllegalStateException if the request has been answered
   * @throws InterruptedException if the thread is interrupted while it waits; the request is then
   *     closed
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
   * receive may complete before that. A datagram look-up is done on return, and has no event. The
   * caller closes both the connection and the queue pair.
   *
   * @throws RdmaException if the peer has given up, or the device refuses
   * @throws IllegalArgumentException if the queue pair is of another device handle, or the options
   *     exceed the device's limits
   * @throws IllegalStateException if the request has been answered
   */
  public Connection startAccept(QueuePair queuePair, ConnectionOptions options, Duration timeout)
      throws RdmaException {
    connection.startAccept(queuePair, options, timeout);
    return connection;
  }

  /**
   * For a caller that moves its queue pair itself before accepting with these options: as {@link
   * Connection#attributesFor}.
   */
  public Attributes attributesFor(QueuePairState state, ConnectionOptions options)
      throws RdmaException {
    return connection.attributesToAccept(state, options);
  }

  /** As {@link #reject(byte[])}, with no private data. */
  public void reject() throws RdmaException {
    reject(new byte[0]);
  }

  /**
   * Rejects the request and closes it. The peer finds the data in {@link
   * RdmaException#privateData}.
   *
   * @throws IllegalArgumentException if the data is longer than {@link Limit#REJECT_DATA_BYTES}
   * @throws IllegalStateException if the request has been answered
   * @throws RdmaException if the device refuses
   */
  public void reject(byte[] privateData) throws RdmaException {
    connection.reject(privateData);
  }

  /**
   * Rejects the request, unless it has been accepted; the connection then lives on. Closing twice
   * is harmless.
   */
  @Override
  public void close() {
    connection.closeUnlessAccepted();
  }
}
