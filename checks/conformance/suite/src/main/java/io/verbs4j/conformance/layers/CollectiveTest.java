package io.verbs4j.conformance.layers;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Listener;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.GroupOptions;
import io.verbs4j.fabric.Job;
import io.verbs4j.fabric.Reduction;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A device carries collectives. Their own module tests the rest of what they promise. */
class CollectiveTest extends Conformance {
  @Test
  @Tag(SELFTEST)
  void anAllreduceGivesBothRanksTheSum() throws Exception {
    InetSocketAddress rendezvous =
        b.call(side -> {
          try (Listener finder = side.device().listen(side.anyPort())) {
            return finder.address();
          }
        });

    Pending<Void> first = b.start(side -> reduce(side, 0, rendezvous));
    a.run(side -> reduce(side, 1, rendezvous));
    first.get();
  }

  private static void reduce(Side side, int rank, InetSocketAddress rendezvous) throws Exception {
    GroupOptions options =
        GroupOptions.DEFAULT
            .withDevices(side.options())
            .withHost(side.address())
            .withAggregators(List.of())
            .withTimeout(side.patience());
    try (Group world = Group.open(Job.of(rank, 2, rendezvous), options)) {
      for (int count : List.of(3, 100_001)) {
        long[] values = valuesOf(rank, count);
        long[] sums = valuesOf(1 - rank, count);
        Arrays.setAll(sums, i -> sums[i] + values[i]);

        world.allreduce(values, Reduction.SUM);

        assertThat(Arrays.mismatch(values, sums))
            .as("the first wrong sum of %s", count)
            .isEqualTo(-1);
      }
    }
  }

  private static long[] valuesOf(int rank, int count) {
    return new SplittableRandom(rank).longs(count).toArray();
  }
}
