package io.verbs4j.fabric.spi;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.DataType;

/** A provider's part of one group. It is given one operation at a time. */
public interface PeerGroup {
  /**
   * Whether the provider will carry an operation of a collective that it supports. The answer must
   * be the same on every member.
   */
  boolean carries(Collective collective, DataType type, long count);

  /** Starts an operation, which lasts until it is {@linkplain Operation#complete completed}. */
  void start(Operation operation);

  /**
   * Moves the join or the operation on as far as it can without waiting. The owner calls this when
   * a pipe may have changed, and at least ten times a second.
   *
   * @return whether anything moved
   * @throws CollectiveException to fail the group on every member
   */
  boolean progress() throws CollectiveException;

  /**
   * The failure to report instead of the one that ends the running operation, if the provider knows
   * a deeper cause.
   */
  default CollectiveException explain(CollectiveException failure) {
    return failure;
  }

  /** The peer that the operation is waiting for, for the message of a timeout. */
  String awaited();

  /** Forgets the operation, if there is one. The owner closes the pipes. */
  default void close() {}
}
