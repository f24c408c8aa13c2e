package io.verbs4j.benchmarks;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.verbs4j.benchmarks.conductor.BenchContext;
import io.verbs4j.benchmarks.conductor.Round;
import io.verbs4j.benchmarks.report.Page;
import io.verbs4j.benchmarks.rows.Row;
import io.verbs4j.benchmarks.rows.Rows;
import io.verbs4j.cli.support.OneLineErrors;
import io.verbs4j.cli.support.Parsing;
import io.verbs4j.cli.support.Ranges;
import io.verbs4j.cli.timing.CpuPin;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The command behind {@code bin/bench}, which runs it from the top of the checkout. */
@Command(
    name = "bin/bench",
    sortOptions = false,
    usageHelpWidth = 100,
    description = {
      "Compare verbs4j with its peers and with the limits of this machine.",
      "Every slice's time goes to checks/benchmarks/target/bench/ROW.json."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  bin/bench --quick shm-lat",
      "  bin/bench --size 3000,5000 shm-sizes",
      "  bin/bench --write"
    })
public final class Bench implements Callable<Integer> {
  private static final long LARGEST_SIZE = 1 << 30;

  private final List<Row> rows;
  private final Path root;

  @Spec CommandSpec spec;

  @Parameters(
      paramLabel = "NAME",
      description = "A row, or else the first word of several rows' names. Default: see --list.")
  List<String> names = List.of();

  @Option(names = "--quick", description = "One launch of each row.")
  boolean quick;

  @Option(
      names = "--launches",
      paramLabel = "N",
      converter = Ranges.Positive.class,
      description = "How often each row's contenders are started afresh. Default: up to 3.")
  @Nullable Integer launches;

  @Option(
      names = "--size",
      paramLabel = "SIZE",
      split = ",",
      converter = Parsing.Size.class,
      description = "Message sizes in place of the row's own.")
  List<Long> sizes = List.of();

  @Option(
      names = "--cpus",
      paramLabel = "CPU",
      split = ",",
      converter = Ranges.NotNegative.class,
      description = "The CPUs of the client and the server. Default: 0,1.")
  List<Integer> cpus = List.of(0, 1);

  @Option(names = "--write", description = "Put the results in docs/performance.md and README.md.")
  boolean write;

  @Option(names = "--list", description = "Name the rows.")
  boolean list;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help.")
  boolean help;

  Bench(List<Row> rows, Path root) {
    this.rows = rows;
    this.root = root;
  }

  /** Exits with 1 if a contender failed. A missed target is a result, and no failure. */
  public static void main(String[] args) {
    Bench bench = new Bench(Rows.all(), Path.of("").toAbsolutePath());
    System.exit(OneLineErrors.on(new CommandLine(bench)).execute(args));
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    PrintWriter out = spec.commandLine().getOut();
    if (list) {
      for (Row row : rows) {
        out.printf("%-17s %s%s%n", row.name(), row.title(), row.byDefault() ? "" : " (if named)");
      }
      return 0;
    }
    List<Row> chosen = chosenRows();
    Row.Options options = checkedOptions();
    Path output = Files.createDirectories(root.resolve("checks/benchmarks/target/bench"));
    BenchContext context = new BenchContext(root, output, cpus);
    Map<String, List<Round>> written = new HashMap<>();
    boolean failed = false;
    for (Row row : chosen) {
      try {
        long start = System.nanoTime();
        Row.Outcome outcome = row.run(context, options);
        long seconds = (System.nanoTime() - start) / 1_000_000_000;
        out.printf("%s%nTook %s s.%n%n", outcome.report(), seconds);
        new ObjectMapper()
            .writeValue(output.resolve(row.name() + ".json").toFile(), outcome.rounds());
        if (write && outcome.isComplete()) {
          publish(row, outcome);
          written.put(row.name(), outcome.rounds());
        }
      } catch (IOException e) {
        failed = true;
        OneLineErrors.print(spec.commandLine(), row.name() + " failed: " + e.getMessage());
      }
    }
    Optional<String> headline = Rows.headline(written);
    if (headline.isPresent()) {
      new Page(root.resolve("README.md")).write("headline", new Page.Block(headline.get()));
    }
    if (write) {
      out.printf("Wrote %s of %s rows.%n", written.size(), chosen.size());
    }
    return failed ? 1 : 0;
  }

  private void publish(Row row, Row.Outcome outcome) throws IOException, InterruptedException {
    Page page = new Page(root.resolve("docs/performance.md"));
    page.write(row.name(), outcome.forManual());
    page.write("machine", new Page.Block(Machine.describe() + "\n"));
    if (!outcome.plot().isEmpty()) {
      Files.writeString(root.resolve("docs/plots/" + row.name() + ".svg"), outcome.plot());
    }
  }

  private List<Row> chosenRows() {
    return names.isEmpty()
        ? rows.stream().filter(Row::byDefault).toList()
        : names.stream().flatMap(name -> named(name).stream()).distinct().toList();
  }

  private List<Row> named(String name) {
    List<Row> found = rows.stream().filter(row -> row.name().equals(name)).toList();
    if (found.isEmpty()) {
      found = rows.stream().filter(row -> row.name().startsWith(name + "-")).toList();
    }
    if (found.isEmpty()) {
      throw badInput("no row is named '" + name + "'; --list names them");
    }
    return found;
  }

  private Row.Options checkedOptions() throws IOException, InterruptedException {
    if (write && (quick || !sizes.isEmpty())) {
      throw badInput("--write takes full rows, so it excludes --quick and --size");
    }
    if (sizes.stream().anyMatch(size -> size > LARGEST_SIZE)) {
      throw badInput("--size is at most 1GiB");
    }
    if (cpus.size() != 2) {
      throw badInput("--cpus takes two CPUs, such as 0,1");
    }
    for (int cpu : cpus) {
      CpuPin.to(cpu).close();
    }
    return new Row.Options(
        quick ? Integer.valueOf(1) : launches,
        sizes.stream().map(Long::intValue).distinct().toList());
  }

  private ParameterException badInput(String message) {
    return new ParameterException(spec.commandLine(), message);
  }
}
