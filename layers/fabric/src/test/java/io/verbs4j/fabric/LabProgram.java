package io.verbs4j.fabric;

import io.verbs4j.DeviceOptions;
import io.verbs4j.channel.SharedSecret;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;

/**
 * The program of lab/checks/fabric. It leaves JUnit out, which takes the guest long to load.
 *
 * <p>{@code PROVIDER ADDRESS...} runs every collective at each address, among ranks that are its
 * threads: first in software, with tagged messages too, and then through two levels of aggregators.
 */
final class LabProgram {
  private static final int RANKS = 3;

  /** The larger takes more chunks than a link's window, so credits must come back. */
  private static final int[] COUNTS = {3, 40_001};

  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final SharedSecret SECRET = SharedSecret.of("the lab's");

  private LabProgram() {}

  public static void main(String[] args) throws Exception {
    DeviceOptions devices = DeviceOptions.DEFAULT.withProviders(args[0]);
    AggregatorOptions serving = AggregatorOptions.DEFAULT.withDevices(devices).withSecret(SECRET);
    for (String address : List.of(args).subList(1, args.length)) {
      InetAddress host = InetAddress.getByName(address);
      GroupOptions options =
          GroupOptions.DEFAULT
              .withDevices(devices)
              .withSecret(SECRET)
              .withHost(host)
              .withTimeout(PATIENCE);
      exercise(address, options, "software");
      InetSocketAddress anyPort = new InetSocketAddress(host, 0);
      try (Aggregator root = Aggregator.start(anyPort, serving);
          Aggregator leaf = Aggregator.start(anyPort, serving.withParent(root.address()))) {
        List<InetSocketAddress> tree = List.of(leaf.address(), root.address());
        exercise(address, options.withAggregators(tree), "aggregation");
      }
    }
  }

  private static void exercise(String address, GroupOptions options, String carrier)
      throws Exception {
    try (Ranks ranks = new Ranks(RANKS, options)) {
      Group first = ranks.groups.getFirst();
      if (!first.carrier(Collective.ALLREDUCE, DataType.INT64, 1).equals(carrier)) {
        throw new AssertionError("not carried by " + carrier + ": " + Ranks.events(first));
      }
      ranks.run(group -> {
        for (Collective collective : Collective.values()) {
          for (int count : COUNTS) {
            new Exercise(collective, RANKS, count, 1, false).run(group);
          }
        }
        for (Routine routine : carrier.equals("software") ? Routine.values() : new Routine[0]) {
          routine.run(group);
        }
      });
    }
    System.out.println(address + ", " + carrier + ": every collective is right");
  }
}
