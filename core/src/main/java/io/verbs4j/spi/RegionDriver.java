package io.verbs4j.spi;

/** A registration of memory. */
public interface RegionDriver extends Revocable {
  /** The key in this host's requests. */
  int localKey();

  /** The key in a peer's requests. */
  int remoteKey();

  /**
   * Called before a likely {@link #revoke}, with no lock held, so that waiting for a stalled peer
   * here holds up no other thread. The region must go on working.
   */
  default void prepareRevoke() {}
}
