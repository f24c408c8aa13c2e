package io.verbs4j.benchmarks.rows;

import io.verbs4j.benchmarks.conductor.BenchContext;
import io.verbs4j.benchmarks.conductor.Contender;
import io.verbs4j.benchmarks.conductor.Effort;
import io.verbs4j.benchmarks.conductor.InterleavedRun;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.conductor.Work;
import io.verbs4j.benchmarks.report.Page;
import io.verbs4j.benchmarks.report.Plot;
import io.verbs4j.benchmarks.report.Relation;
import io.verbs4j.benchmarks.report.Tables;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A row whose contenders take part in an {@link InterleavedRun}. Unless told otherwise, its
 * messages have 8 bytes.
 */
public final class Comparison implements Row {
  /** One short launch, for rows that are not about the data path's speed. */
  static final Effort BRIEF = Effort.of(1, 30, 10);

  private final String name;
  private final String title;
  private final Work work;
  private final List<Contender> ours = new ArrayList<>();
  private final List<Contender> peers = new ArrayList<>();
  private final List<Relation> relations = new ArrayList<>();
  private List<Integer> sizes = List.of(Long.BYTES);
  private Effort effort = Effort.of(3, 45, 10);
  private @Nullable Contender ruler;
  private boolean plotted;
  private boolean byDefault = true;

  /** With no contender yet. */
  public Comparison(String name, String title, Work work) {
    this.name = name;
    this.title = title;
    this.work = work;
  }

  /** Adds a contender, to which the next relations belong. */
  public Comparison of(Contender contender) {
    ours.add(contender);
    return this;
  }

  /** Divides the last contender's time by a peer's, with a target for that ratio. */
  public Comparison against(Contender peer, double most) {
    return relate(peer, false, most);
  }

  Comparison against(Contender peer) {
    return against(peer, Relation.NO_TARGET);
  }

  Comparison beyond(Contender peer, double mostNanos) {
    return relate(peer, true, mostNanos);
  }

  private Comparison relate(Contender peer, boolean isDifference, double most) {
    peers.add(peer);
    relations.add(new Relation(ours.getLast().name(), peer.name(), isDifference, most));
    return this;
  }

  /** Runs each of these message sizes, in place of 8 bytes. */
  public Comparison sizes(Integer... bytes) {
    sizes = List.of(bytes);
    return this;
  }

  /** In place of the usual effort. */
  public Comparison taking(Effort other) {
    effort = other;
    return this;
  }

  /** Reports near and far CPUs apart. */
  Comparison byPlacement() {
    return byPlacement(Program.limit("line").named("ruler"));
  }

  /** As {@link #byPlacement()}, with this contender timing the cache line. */
  public Comparison byPlacement(Contender line) {
    ruler = line;
    return this;
  }

  /** Leaves the row out of a run that names none, since it takes minutes. */
  Comparison onlyByName() {
    byDefault = false;
    return this;
  }

  @Override
  public boolean byDefault() {
    return byDefault;
  }

  Comparison plotted() {
    plotted = true;
    return this;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public String title() {
    return title;
  }

  @Override
  public Outcome run(BenchContext context, Options options)
      throws IOException, InterruptedException {
    List<Contender> all = Stream.concat(ours.stream(), peers.stream()).distinct().toList();
    List<Integer> chosen = options.sizes().isEmpty() ? sizes : options.sizes();
    Effort spent = options.launches() == null ? effort : effort.withLaunches(options.launches());
    InterleavedRun.Result result =
        new InterleavedRun(all, work, chosen, spent, ruler).play(context);

    List<String> ran =
        all.stream().map(Contender::name).filter(n -> !result.absences().containsKey(n)).toList();
    Tables tables =
        new Tables(
            ran,
            relations.stream().filter(r -> ran.containsAll(List.of(r.ours(), r.peer()))).toList());
    String caption =
        "**%s** (`bin/bench %s`, %s × %s rounds)\n\n"
            .formatted(title, name, spent.launches(), spent.rounds());
    StringBuilder text = new StringBuilder(caption);
    Page.Part forManual;
    if (chosen.size() == 1) {
      int size = chosen.getFirst();
      text.append(tables.ofOneSize(result.rounds(), size, work == Work.STREAM));
      StringBuilder described = new StringBuilder(title);
      result.remarks().forEach((who, what) -> described.append(". With " + who + ", " + what));
      forManual =
          tables.forManual(described.toString(), result.rounds(), size, work == Work.STREAM);
    } else {
      text.append(tables.ofSizes(result.rounds(), chosen, true));
      forManual = new Page.Block(caption + tables.ofSizes(result.rounds(), chosen, false));
    }
    result.remarks().forEach((who, what) -> text.append("\nWith %s, %s.\n".formatted(who, what)));
    result.absences().forEach((who, why) -> text.append("\nNot run: %s: %s\n".formatted(who, why)));
    String plot = plotted ? Plot.svg(ran, result.rounds(), chosen) : "";
    return new Outcome(
        text.toString(), forManual, result.absences().isEmpty(), result.rounds(), plot);
  }
}
