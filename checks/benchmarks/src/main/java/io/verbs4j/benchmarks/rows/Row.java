package io.verbs4j.benchmarks.rows;

import io.verbs4j.benchmarks.conductor.BenchContext;
import io.verbs4j.benchmarks.conductor.Round;
import io.verbs4j.benchmarks.report.Page;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One comparison or measurement, which can be run alone. */
public interface Row {
  /**
   * What the user changed.
   *
   * @param sizes the sizes to use in place of the row's own, unless empty
   */
  record Options(@Nullable Integer launches, List<Integer> sizes) {}

  /**
   * A row's results.
   *
   * @param report every figure, with the targets, for the terminal
   * @param forManual what users are shown of them
   * @param isComplete whether every contender ran
   * @param plot SVG, or empty
   */
  record Outcome(
      String report, Page.Part forManual, boolean isComplete, List<Round> rounds, String plot) {}

  /** The name by which the command selects the row. */
  String name();

  /** The work, in a few words. */
  String title();

  /** Whether it runs when no row is named. */
  default boolean byDefault() {
    return true;
  }

  /** Runs the row's measurements. */
  Outcome run(BenchContext context, Options options) throws IOException, InterruptedException;
}
