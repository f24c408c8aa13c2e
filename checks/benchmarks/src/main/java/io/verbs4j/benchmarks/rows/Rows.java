package io.verbs4j.benchmarks.rows;

import io.verbs4j.benchmarks.conductor.Round;
import io.verbs4j.benchmarks.report.Rounds;
import io.verbs4j.benchmarks.report.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Every row, and the few figures of them that the README shows. */
public final class Rows {
  private Rows() {}

  /** In the order of the page. */
  public static List<Row> all() {
    return Stream.of(
            ProviderRows.shm(),
            ProviderRows.sockets(),
            ProviderRows.nic(),
            CostRows.all(),
            LayerRows.all(),
            RankRows.all(),
            AgentRows.all(),
            RunRows.all(),
            ConnectionCosts.all(),
            List.of(new Scaling(), new Spark()))
        .<Row>flatMap(List::stream)
        .toList();
  }

  /** The README's table, if its three rows are among these rounds, which are by the rows' names. */
  public static Optional<String> headline(Map<String, List<Round>> rounds) {
    List<Round> latency = rounds.get("shm-lat");
    List<Round> rate = rounds.get("shm-rate");
    List<Round> write = rounds.get("shm-write");
    if (latency == null || rate == null || write == null) {
      return Optional.empty();
    }
    List<List<String>> lines = new ArrayList<>();
    Rounds.of(latency, 8).forEach(r -> lines.add(small("8-byte send, half a round trip", r)));
    Rounds.of(rate, 8).forEach(r -> lines.add(small("8-byte send in a stream", r)));
    for (Rounds bulk : Rounds.of(write, Programs.MIB)) {
      List<String> line = new ArrayList<>(List.of("1 MiB write", ""));
      Stream.of(Programs.PLAIN, Programs.UCX)
          .forEach(name -> line.add(Text.bandwidth(bulk.size(), bulk.median(name))));
      lines.add(line);
    }
    List<String> headings = List.of("Work", "CPUs, cache line", "verbs4j", "UCX", "Aeron IPC");
    return Optional.of(Text.table(headings, lines));
  }

  private static List<String> small(String work, Rounds rounds) {
    List<String> line = new ArrayList<>(List.of(work, rounds.where()));
    Stream.of(Programs.PLAIN, Programs.UCX, Programs.AERON.name())
        .forEach(name -> line.add(Text.time(rounds.median(name))));
    return line;
  }
}
