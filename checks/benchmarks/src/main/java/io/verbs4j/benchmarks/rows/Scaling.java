package io.verbs4j.benchmarks.rows;

import io.verbs4j.benchmarks.conductor.BenchContext;
import io.verbs4j.benchmarks.report.Page;
import io.verbs4j.benchmarks.report.Text;
import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Reduction;
import io.verbs4j.fabric.simulation.Simulation;
import io.verbs4j.fabric.spi.Shape;
import io.verbs4j.support.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Steps and bytes per rank of an allreduce, counted in simulation. Nothing is timed. */
final class Scaling implements Row {
  private static final List<String> HEADINGS =
      List.of(
          "Vector",
          "Ranks",
          "Software: steps",
          "Software: bytes sent",
          "Software: peers",
          "Tree: steps",
          "Tree: bytes sent");
  private static final List<Integer> RANKS = List.of(2, 6, 16, 100, 256, 1024);
  private static final int RADIX = 16;

  @Override
  public String name() {
    return "scaling";
  }

  @Override
  public String title() {
    return "Allreduce in large groups, simulated";
  }

  @Override
  public boolean byDefault() {
    return false;
  }

  @Override
  public Outcome run(BenchContext context, Options options) throws CollectiveException {
    List<List<String>> lines = new ArrayList<>();
    for (int bytes : List.of(Long.BYTES, Programs.MIB)) {
      for (int ranks : RANKS) {
        Simulation.Cost software = cost(Simulation.software(ranks, 1), ranks, bytes);
        Simulation.Cost tree = cost(Simulation.aggregation(ranks, RADIX, 1), ranks, bytes);
        List<String> line = new ArrayList<>();
        line.add(ranks == RANKS.getFirst() ? Sizes.text(bytes) : "");
        Stream.<Number>of(
                ranks,
                software.steps(),
                software.bytesSent(),
                software.peers(),
                tree.steps(),
                tree.bytesSent())
            .forEach(count -> line.add(String.format(Locale.ROOT, "%,d", count.longValue())));
        lines.add(line);
      }
    }
    String caption = "**%s** (`bin/bench %s`)\n\n".formatted(title(), name());
    String table = caption + Text.table(HEADINGS, lines);
    return new Outcome(table, new Page.Block(table), true, List.of(), "");
  }

  private static Simulation.Cost cost(Simulation group, int ranks, int bytes)
      throws CollectiveException {
    long shape = Shape.of(Collective.ALLREDUCE, DataType.INT64, Reduction.SUM, 0);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment all = arena.allocate((long) ranks * bytes, Long.BYTES).fill((byte) 1);
      Simulation.Cost cost =
          group.run(rank -> {
            MemorySegment own = all.asSlice((long) rank * bytes, bytes);
            return new Simulation.Arguments(shape, bytes / Long.BYTES, own, own);
          });
      for (long at = 0; at < all.byteSize(); at += Long.BYTES) {
        if (all.get(ValueLayout.JAVA_LONG, at) != ranks * 0x0101_0101_0101_0101L) {
          throw new IllegalStateException("rank " + at / bytes + " got a wrong sum");
        }
      }
      return cost;
    }
  }
}
