package io.verbs4j.benchmarks.report;

import io.verbs4j.benchmarks.conductor.Round;
import io.verbs4j.benchmarks.conductor.Round.Placement;
import io.verbs4j.support.Sizes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;

/** The layouts of a comparison. The contenders and relations are those that ran. */
public record Tables(List<String> contenders, List<Relation> relations) {
  /** From this size on, a time is also given as a bandwidth. */
  private static final int BULK = 64 << 10;

  /** A line for each contender, and one more for each further peer that it has. */
  public String ofOneSize(List<Round> all, int size, boolean isStream) {
    boolean differences = relations.stream().anyMatch(Relation::isDifference);
    String relation = differences ? "Nanoseconds more" : "Time ÷ its time";
    List<String> headings =
        List.of(
            "CPUs", "Contender", "Median", "Rate", "p99", "p99.9", "Against", relation, "Target");
    List<List<String>> lines = new ArrayList<>();
    for (Rounds rounds : Rounds.of(all, size)) {
      String where = where(rounds);
      for (String name : contenders) {
        double median = rounds.median(name);
        List<String> start =
            List.of(
                where,
                name,
                Text.time(median),
                isStream && size >= BULK ? Text.bandwidth(size, median) : "",
                rounds.percentile(name, 0.99),
                rounds.percentile(name, 0.999));
        addLines(lines, start, name, rounds);
        where = "";
      }
    }
    return Text.table(headings, lines);
  }

  private void addLines(List<List<String>> to, List<String> start, String name, Rounds rounds) {
    List<Relation> own = relations.stream().filter(r -> r.ours().equals(name)).toList();
    if (own.isEmpty()) {
      to.add(start);
    }
    for (int i = 0; i < own.size(); i++) {
      Relation relation = own.get(i);
      List<String> line = new ArrayList<>(i == 0 ? start : Collections.nCopies(start.size(), ""));
      line.addAll(List.of(relation.peer(), rounds.spread(relation::in), relation.verdict(rounds)));
      to.add(line);
    }
  }

  /**
   * The manual's lines for one size: one for each relation, or for a contender that is in none.
   * Their cells are the work, the CPUs, our time, the peer's time, the ratio and both p99s.
   */
  public Page.Lines forManual(String title, List<Round> all, int size, boolean isStream) {
    List<List<String>> lines = new ArrayList<>();
    for (Rounds rounds : Rounds.of(all, size)) {
      String cpus = rounds.placement() == Placement.ANY ? "" : rounds.placement().word();
      Function<String, String> timeOf =
          name -> {
            double median = rounds.median(name);
            String rate = isStream && size >= BULK ? ", " + Text.bandwidth(size, median) : "";
            return name + ": " + Text.time(median) + rate;
          };
      for (String name : contenders) {
        String ourTail = rounds.percentile(name, 0.99);
        for (Relation relation : relations) {
          if (relation.ours().equals(name)) {
            String peersTail = rounds.percentile(relation.peer(), 0.99);
            String spread = rounds.spread(relation::in);
            lines.add(
                List.of(
                    lines.isEmpty() ? title : "",
                    cpus,
                    timeOf.apply(name),
                    timeOf.apply(relation.peer()),
                    relation.isDifference() ? spread + " ns more" : spread,
                    ourTail.isEmpty() || peersTail.isEmpty() ? "" : ourTail + " / " + peersTail));
          }
        }
        if (relations.stream().noneMatch(r -> r.ours().equals(name) || r.peer().equals(name))) {
          lines.add(
              List.of(lines.isEmpty() ? title : "", cpus, timeOf.apply(name), "", "", ourTail));
        }
      }
    }
    return new Page.Lines(lines);
  }

  /** A line for each size, with a column for each contender and relation. */
  public String ofSizes(List<Round> all, List<Integer> sizes, boolean marksMisses) {
    List<String> headings = new ArrayList<>(List.of("CPUs", "Size"));
    headings.addAll(contenders);
    relations.forEach(relation -> headings.add(relation.ours() + " ÷ " + relation.peer()));
    List<List<String>> lines = new ArrayList<>();
    Placement last = null;
    for (Rounds rounds : bySize(all, sizes)) {
      List<String> line = new ArrayList<>();
      line.add(rounds.placement() == last ? "" : where(rounds));
      line.add(Sizes.text(rounds.size()));
      contenders.forEach(name -> line.add(Text.time(rounds.median(name))));
      for (Relation relation : relations) {
        String ratio = Text.digits(rounds.median(relation::in));
        line.add(marksMisses && !relation.isMet(rounds) ? ratio + " **missed**" : ratio);
      }
      lines.add(line);
      last = rounds.placement();
    }
    return Text.table(headings, lines);
  }

  static List<Rounds> bySize(List<Round> all, List<Integer> sizes) {
    return sizes.stream()
        .flatMap(size -> Rounds.of(all, size).stream())
        .sorted(Comparator.comparing(Rounds::placement))
        .toList();
  }

  private static String where(Rounds rounds) {
    return rounds.placement() == Placement.ANY ? "" : rounds.where();
  }
}
