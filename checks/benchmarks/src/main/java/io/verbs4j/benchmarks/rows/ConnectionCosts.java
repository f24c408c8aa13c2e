package io.verbs4j.benchmarks.rows;

import io.verbs4j.benchmarks.conductor.BenchContext;
import io.verbs4j.benchmarks.conductor.Launch;
import io.verbs4j.benchmarks.conductor.ProcessGroup;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.ends.IdleChannels;
import io.verbs4j.benchmarks.ends.ManyConnections;
import io.verbs4j.benchmarks.ends.ProcessStatus;
import io.verbs4j.benchmarks.report.Page;
import io.verbs4j.benchmarks.report.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A row about what many connections cost. They fill the machine, so one contender runs at a time.
 */
record ConnectionCosts(
    String name, String title, List<String> headings, List<Entry> entries, Count count)
    implements Row {
  private static final Duration PATIENCE = Duration.ofMinutes(5);
  private static final int MOST_IDLE_KIB = 100;

  record Entry(String name, Program program) {}

  /** Runs a contender, and gives the rest of its line. */
  interface Count {
    List<String> of(Program program, Launch rig, ProcessGroup group)
        throws IOException, InterruptedException;
  }

  static List<Row> all() {
    Program idle =
        Program.java(IdleChannels.class, "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch")
            .at(Program.Place.UNPINNED);
    Program crowd = Program.java(ManyConnections.class).at(Program.Place.UNPINNED);
    return List.of(
        new ConnectionCosts(
            "channels-idle",
            "An idle channel's end, 5 s after a burst",
            List.of("Provider", "Resident", "Target"),
            Stream.of("shm", "iwarp", "roce")
                .map(name -> new Entry(name, idle.with("PROVIDER", name)))
                .toList(),
            ConnectionCosts::idle),
        new ConnectionCosts(
            "channels-many",
            "A server with %,d connections, of which %s are busy"
                .formatted(ManyConnections.ALL, ManyConnections.BUSY),
            List.of("Server", "Resident", "Threads", "Round trip", "p99", "Echoes a second"),
            List.of(
                new Entry("channels on shm", crowd.with("PROVIDER", "shm").with("SELECTOR")),
                new Entry("channels on iwarp", crowd.with("PROVIDER", "iwarp").with("SELECTOR")),
                new Entry("Netty on shm", crowd.with("PROVIDER", "shm")),
                new Entry("Netty on epoll", crowd)),
            ConnectionCosts::crowd));
  }

  @Override
  public Outcome run(BenchContext context, Options options)
      throws IOException, InterruptedException {
    List<List<String>> lines = new ArrayList<>();
    for (Entry entry : entries) {
      try (Launch rig = new Launch(context)) {
        List<String> line = new ArrayList<>(List.of(entry.name));
        line.addAll(count.of(entry.program, rig, rig.newCrew(PATIENCE)));
        lines.add(line);
      }
    }
    String caption = "**%s** (`bin/bench %s`)\n\n".formatted(title, name);
    // A target is the last column, and is for the terminal alone.
    int columns = headings.size() - (headings.getLast().equals("Target") ? 1 : 0);
    var forManual = new Page.Block(caption + Text.table(headings.subList(0, columns), lines));
    return new Outcome(caption + Text.table(headings, lines), forManual, true, List.of(), "");
  }

  private static List<String> idle(Program program, Launch rig, ProcessGroup group)
      throws IOException, InterruptedException {
    double kib = Double.parseDouble(group.answer(program.startEnd(rig, group, false)));
    return List.of(
        Text.digits(kib) + " KiB",
        "at most " + MOST_IDLE_KIB + ": " + (kib <= MOST_IDLE_KIB ? "met" : "**missed**"));
  }

  private static List<String> crowd(Program program, Launch rig, ProcessGroup group)
      throws IOException, InterruptedException {
    Process server = program.startEnd(rig, group, true);
    Process client = program.with("PORT", group.answer(server)).startEnd(rig, group, false);
    String[] figures = group.answer(client).split(" ", -1);
    return List.of(
        (ProcessStatus.of(server.toHandle(), "VmRSS") >> 10) + " MiB",
        "" + ProcessStatus.of(server.toHandle(), "Threads"),
        Text.time(Double.parseDouble(figures[0])),
        Text.time(Double.parseDouble(figures[1])),
        "%,d".formatted(Long.parseLong(figures[2])));
  }
}
