package io.verbs4j.cli;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Ranges;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "stat",
    description = "Show the counters of a running JVM, live. It needs no flag at its start.",
    footer = {"  verbs4j stat 4242", "  verbs4j stat 4242 --queue-pairs --count 1 --json"})
final class StatCommand implements Callable<Integer> {
  private static final String ROW = "%-14s %-10s %-28s %18s %16s%s%n";

  @Spec CommandSpec spec;

  @Parameters(
      paramLabel = "PID",
      converter = Ranges.Positive.class,
      description = "A JVM of the same user.")
  int pid;

  @Option(
      names = "--interval",
      paramLabel = "SECONDS",
      converter = Ranges.Positive.class,
      description = "The time between reports; 1 by default.")
  int interval = 1;

  @Option(
      names = "--count",
      paramLabel = "N",
      converter = Ranges.Positive.class,
      description = "Stop after this many reports, and not when the process ends.")
  int count = Integer.MAX_VALUE;

  @Option(
      names = "--queue-pairs",
      description = "Also show each queue pair, and its peer's address.")
  boolean queuePairs;

  @Option(names = "--totals", description = "Also show the process's totals for each provider.")
  boolean totals;

  @Option(names = "--json", description = "Print one JSON object a line, zeros included.")
  boolean json;

  @Override
  public Integer call() throws IOException, InterruptedException {
    PrintWriter out = spec.commandLine().getOut();
    try (CounterFeed feed =
        new CounterFeed(pid, Duration.ofSeconds(interval), queuePairs, totals)) {
      CounterFeed.Report last = null;
      for (int shown = 0; shown < count; shown++) {
        CounterFeed.Report report = feed.next();
        if (report == null) {
          if (last == null) {
            throw new CommandFailure(
                "process " + pid + " has no verbs4j device open, and no agent");
          }
          spec.commandLine()
              .getErr()
              .println("process " + pid + " has ended, or closed its devices");
          break;
        }
        if (json) {
          printJson(report, out);
        } else {
          printTable(report, last, out);
        }
        out.flush();
        last = report;
      }
    }
    return 0;
  }

  private static void printJson(CounterFeed.Report report, PrintWriter out) {
    report
        .counters()
        .forEach((source, counters) -> {
          ObjectNode line = JsonNodeFactory.instance.objectNode();
          line.put("time", report.time().toString())
              .put(source.isProvider() ? "provider" : "device", source.name());
          if (source.queuePair() != null) {
            line.put("queue_pair", source.queuePair()).put("peer", source.peer());
          }
          counters.forEach(line.putObject("counters")::put);
          out.println(line);
        });
  }

  private void printTable(
      CounterFeed.Report report, CounterFeed.@Nullable Report last, PrintWriter out) {
    out.printf(
        ROW, "DEVICE", "QUEUE PAIR", "COUNTER", "TOTAL", "PER SECOND", queuePairs ? "  PEER" : "");
    report
        .counters()
        .forEach((source, counters) ->
            counters.forEach((name, value) -> {
              // Of a queue pair, a zero comes only if it has no other value.
              if (value != 0 || source.queuePair() != null) {
                out.printf(
                    ROW,
                    source.name(),
                    source.queuePair() == null ? "all" : source.queuePair(),
                    name,
                    "%,d".formatted(value),
                    last == null ? "" : "%,.0f".formatted(report.rateSince(last, source, name)),
                    source.peer() == null ? "" : "  " + source.peer());
              }
            }));
    out.println();
  }
}
