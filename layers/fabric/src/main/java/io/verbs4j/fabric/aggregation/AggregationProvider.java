package io.verbs4j.fabric.aggregation;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.GroupOptions;
import io.verbs4j.fabric.spi.Membership;
import io.verbs4j.fabric.spi.PeerGroup;
import io.verbs4j.fabric.spi.PeerProvider;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.ServiceLoader;

/** Carries barrier, broadcast, reduce and allreduce through a tree of aggregators. */
public final class AggregationProvider implements PeerProvider {
  /** The provider's name. */
  public static final String NAME = "aggregation";

  private static final Duration LONGEST_PATIENCE = Duration.ofSeconds(10);

  private List<InetSocketAddress> leaves = List.of();
  private Duration patience = LONGEST_PATIENCE;

  /** For {@link ServiceLoader}. */
  public AggregationProvider() {}

  /** Whether a tree can carry a collective. */
  public static boolean handles(Collective collective) {
    return switch (collective) {
      case BARRIER, BROADCAST, REDUCE, ALLREDUCE -> true;
      case ALL_TO_ALL, ALLGATHER, REDUCE_SCATTER, SCATTER, GATHER, SCAN, EXCLUSIVE_SCAN -> false;
    };
  }

  /** How long a rank of a group with this timeout waits for the tree at each step of a join. */
  static Duration patience(Duration timeout) {
    Duration half = timeout.dividedBy(2);
    return half.compareTo(LONGEST_PATIENCE) < 0 ? half : LONGEST_PATIENCE;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public boolean supports(Collective collective) {
    return handles(collective);
  }

  @Override
  public void open(GroupOptions options) {
    leaves = options.aggregators();
    patience = patience(options.timeout());
    if (leaves.isEmpty()) {
      throw new IllegalArgumentException(
          "the aggregation provider needs the address of an aggregator");
    }
  }

  @Override
  public PeerGroup join(Membership membership) {
    int leaf = (int) ((long) membership.rank() * leaves.size() / membership.size());
    return new TreeMember(membership, leaves.get(leaf), patience);
  }
}
