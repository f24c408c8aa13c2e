package io.verbs4j.fabric.spi;

import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What the endpoint gives a provider for one group: its members, transport and software
 * collectives.
 */
public interface Membership {
  /** This member's position in the group. */
  int rank();

  /** The number of members. */
  int size();

  /** A member's rank in the whole job. */
  int jobRank(int rank);

  /** The address that a member listens on. */
  InetSocketAddress address(int rank);

  /** The pipe to another member, or null while it is being connected. Asking connects it. */
  @Nullable Pipe pipe(int rank);

  /**
   * Starts to connect to an aggregator, proving the secret. The pipe's failure fails the group only
   * after {@link #accept}.
   */
  Pipe dial(InetSocketAddress aggregator, Duration timeout);

  /**
   * For the provider's own set-up: starts an allreduce in place, which always goes to software. The
   * callback runs after it has succeeded, never inside another call, and may start the next.
   */
  void allreduce(MemorySegment values, DataType type, Reduction reduction, Runnable then);

  /** Ends the join; the owner's event queue is told. */
  void accept();

  /** Ends the join, leaving the group to software. The owner's event queue is told why. */
  void decline(String why);
}
