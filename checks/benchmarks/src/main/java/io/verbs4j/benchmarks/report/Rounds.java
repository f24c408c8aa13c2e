package io.verbs4j.benchmarks.report;

import static java.util.stream.Collectors.groupingBy;

import io.verbs4j.benchmarks.conductor.Round;
import io.verbs4j.benchmarks.conductor.Round.Placement;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** The rounds of one placement at one size, which are the only ones that may be summed up. */
public record Rounds(Placement placement, int size, List<Round> list) {
  /** A placement with fewer rounds than this is left out, unless none has more. */
  private static final int FEWEST = 8;

  /** A launch with fewer has no median of its own worth showing. */
  private static final int FEWEST_IN_A_LAUNCH = 3;

  /** Splits a match's rounds, with the nearest CPUs first. */
  public static List<Rounds> of(List<Round> all, int size) {
    List<Rounds> groups =
        Stream.of(Placement.values())
            .filter(placement -> placement != Placement.MOVED)
            .map(placement -> select(all, placement, size))
            .toList();
    int most = groups.stream().mapToInt(group -> group.list.size()).max().orElseThrow();
    return groups.stream().filter(g -> g.list.size() >= Math.clamp(most, 1, FEWEST)).toList();
  }

  private static Rounds select(List<Round> all, Placement placement, int size) {
    return new Rounds(
        placement,
        size,
        all.stream().filter(r -> r.placement() == placement && r.size() == size).toList());
  }

  /** The middle value, or the mean of the middle two. */
  public static double median(DoubleStream values) {
    double[] sorted = values.sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }

  /** The median of a figure that is taken within each round. */
  public double median(ToDoubleFunction<Round> figure) {
    return median(list.stream().mapToDouble(figure));
  }

  /** The median of a contender's slices. */
  public double median(String contender) {
    return median(round -> round.time(contender));
  }

  /** The median, with the least and greatest of the launches' own medians. */
  String spread(ToDoubleFunction<Round> figure) {
    DoubleSummaryStatistics launches =
        list.stream().collect(groupingBy(Round::launch)).values().stream()
            .filter(rounds -> rounds.size() >= FEWEST_IN_A_LAUNCH)
            .mapToDouble(rounds -> median(rounds.stream().mapToDouble(figure)))
            .summaryStatistics();
    String all = Text.digits(median(figure));
    return launches.getCount() < 2
        ? all
        : "%s (%s to %s)"
            .formatted(all, Text.digits(launches.getMin()), Text.digits(launches.getMax()));
  }

  /** The time that this share of single messages kept within, or nothing if none was timed. */
  String percentile(String contender, double share) {
    double[] sorted =
        list.stream()
            .flatMapToDouble(r -> Arrays.stream(r.tails().getOrDefault(contender, new double[0])))
            .sorted()
            .toArray();
    return sorted.length == 0 ? "" : Text.time(sorted[(int) Math.ceil(share * sorted.length) - 1]);
  }

  /** Such as {@code near, 85 ns}: the placement and its cache line. */
  public String where() {
    return placement.word() + ", " + Text.time(median(Round::crossing));
  }
}
