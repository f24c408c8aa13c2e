package io.verbs4j.fabric;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** This process's rank among others, and how they find each other. Immutable. */
public final class Job {
  /** A way to pass short strings among the ranks, such as Spark's barrier task context has. */
  @FunctionalInterface
  public interface Exchange {
    /**
     * Gives this rank's string to all, and returns every rank's, its own too, in any order. It must
     * have a deadline of its own: {@link GroupOptions#timeout} does not end it.
     */
    String[] allGather(String own) throws IOException, InterruptedException;
  }

  final @Nullable InetSocketAddress rendezvous;
  final @Nullable Exchange exchange;
  private final int rank;
  private final int size;

  private Job(
      int rank, int size, @Nullable InetSocketAddress rendezvous, @Nullable Exchange exchange) {
    if (rank < 0 || rank >= size) {
      throw new IllegalArgumentException("a job of " + size + " ranks has no rank " + rank);
    }
    this.rank = rank;
    this.size = size;
    this.rendezvous = rendezvous;
    this.exchange = exchange;
  }

  /**
   * A job whose ranks exchange their addresses at a rendezvous, where rank 0 listens. They may
   * start in any order.
   *
   * @throws IllegalArgumentException if the rank is not from 0 to {@code size - 1}, or the
   *     rendezvous lacks a definite host and port
   */
  public static Job of(int rank, int size, InetSocketAddress rendezvous) {
    if (rendezvous.isUnresolved()) {
      throw new IllegalArgumentException("unknown rendezvous host " + rendezvous.getHostString());
    }
    if (rendezvous.getPort() == 0 || rendezvous.getAddress().isAnyLocalAddress()) {
      throw new IllegalArgumentException("the rendezvous needs a definite host and port");
    }
    return new Job(rank, size, rendezvous, null);
  }

  /**
   * A job whose ranks learn each other's addresses from one call of the exchange.
   *
   * @throws IllegalArgumentException if the rank is not from 0 to {@code size - 1}
   */
  public static Job of(int rank, int size, Exchange exchange) {
    return new Job(rank, size, null, Objects.requireNonNull(exchange));
  }

  /**
   * The job that mpirun, srun or torchrun started this process in. The rendezvous is {@code
   * VERBS4J_RENDEZVOUS}, or else the port after {@code MASTER_PORT} on {@code MASTER_ADDR}.
   *
   * @throws IllegalArgumentException naming the variable that is missing or wrong
   */
  public static Job fromEnvironment() {
    return Environment.SYSTEM.job();
  }

  /** As {@link #fromEnvironment()}, from these variables. */
  public static Job fromEnvironment(Map<String, String> variables) {
    return new Environment(variables).job();
  }

  static Job alone() {
    return new Job(0, 1, null, null);
  }

  /**
   * Gives this rank's line to all ranks through the exchange, if there is one, and returns all
   * lines.
   */
  String[] allGather(String own) throws IOException, InterruptedException {
    return exchange != null ? exchange.allGather(own) : new String[] {own};
  }

  /** This process's number, from 0. */
  public int rank() {
    return rank;
  }

  /** The number of ranks. */
  public int size() {
    return size;
  }
}
