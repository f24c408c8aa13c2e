package io.verbs4j.spi;

import io.verbs4j.ConnectionOptions;

/** What the peer sent with its request or acceptance, with the depths as this end must see them. */
public final class PeerOffer {
  private final byte[] privateData;
  private final int initiatorDepth;
  private final int responderResources;
  private final boolean hasDepths;

  /**
   * An offer.
   *
   * @param initiatorDepth how many reads and atomics the peer will serve
   * @param responderResources how many the peer wants to have in flight
   */
  public PeerOffer(byte[] privateData, int initiatorDepth, int responderResources) {
    this(privateData, initiatorDepth, responderResources, true);
  }

  private PeerOffer(
      byte[] privateData, int initiatorDepth, int responderResources, boolean hasDepths) {
    this.hasDepths = hasDepths;
    this.privateData = privateData.clone();
    this.initiatorDepth = initiatorDepth;
    this.responderResources = responderResources;
  }

  /** A request whose depths the device keeps to itself. Any are allowed. */
  public static PeerOffer withoutDepths(byte[] privateData, int mostServed) {
    return new PeerOffer(privateData, ConnectionOptions.MAXIMUM_DEPTH, mostServed, false);
  }

  /**
   * The default for the reads and atomics that this end has in flight: a number that the peer is
   * sure to serve.
   */
  public int usualInitiatorDepth() {
    return hasDepths ? initiatorDepth : 1;
  }

  /** The peer's private data. */
  public byte[] privateData() {
    return privateData.clone();
  }

  /** The most reads and atomics that this end may have in flight. */
  public int initiatorDepth() {
    return initiatorDepth;
  }

  /** How many reads and atomics this end is asked to serve. */
  public int responderResources() {
    return responderResources;
  }
}
