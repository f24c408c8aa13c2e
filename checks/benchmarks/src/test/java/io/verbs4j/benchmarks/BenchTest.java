package io.verbs4j.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.benchmarks.conductor.BenchContext;
import io.verbs4j.benchmarks.conductor.Contender;
import io.verbs4j.benchmarks.conductor.Effort;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.conductor.Round;
import io.verbs4j.benchmarks.conductor.RunningContender;
import io.verbs4j.benchmarks.conductor.Work;
import io.verbs4j.benchmarks.ends.VerbsEnd;
import io.verbs4j.benchmarks.report.Page;
import io.verbs4j.benchmarks.rows.Comparison;
import io.verbs4j.benchmarks.rows.Row;
import io.verbs4j.benchmarks.rows.Rows;
import io.verbs4j.cli.support.OneLineErrors;
import io.verbs4j.harness.CCompiler;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

/** The contenders here report made-up times, so that no test depends on a clock. */
@EnabledOnOs(OS.LINUX)
class BenchTest {
  private static final int ROUNDS = 30;
  private static final String EMPTY_PAGE =
      """
      <!-- bench:machine -->
      <!-- /bench:machine -->
      | `a` |
      between
      | `b` |
      <!-- bench:c -->
      <!-- /bench:c -->
      """;

  @TempDir Path root;
  private final List<String> turns = new ArrayList<>();
  private final StringWriter output = new StringWriter();
  private Path page;
  private int cpu;

  @BeforeEach
  void writePageAndFindACpu() throws IOException {
    page = Files.createDirectory(root.resolve("docs")).resolve("performance.md");
    Files.writeString(page, EMPTY_PAGE);
    String status = Files.readString(Path.of("/proc/self/status"));
    cpu = Integer.parseInt(status.replaceAll("(?s).*Cpus_allowed_list:\\s*(\\d+).*", "$1"));
  }

  @Test
  void eachRoundGivesEveryContenderOneTurnInAChangingOrder() {
    assertThat(bench("--launches 2", row("a", taking("ours", 1), taking("theirs", 2)))).isZero();

    assertThat(turns).hasSize(2 * 2 * ROUNDS);
    assertThat(IntStream.range(0, 2 * ROUNDS).mapToObj(i -> turns.subList(2 * i, 2 * i + 2)))
        .containsOnly(List.of("ours", "theirs"), List.of("theirs", "ours"));
  }

  @Test
  void aRatioIsTakenWithinEachRound() {
    bench("", row("a", taking("ours", 1, 10, 4), taking("theirs", 2, 40, 2)));

    // The ratio of the medians would be 2.
    assertThat(cells()).contains("| ours | 4 ns | theirs | 0.5 | at most 0.8: met |");
  }

  @Test
  void placementsAreReportedApartAndARoundThatSpansTwoIsDropped() {
    int move = 12;
    Contender line =
        new Contender("line", (_, _) -> (_, _, _) -> turns.size() <= 2 * move ? 80 : 300);
    Contender ours = following("ours", turn -> turn < move ? 50 : 400);

    bench("", row("a", ours, taking("theirs", 100)).byPlacement(line));

    assertThat(cells())
        .containsSubsequence(
            "| near, 80 ns | ours | 50 ns | theirs | 0.5 | at most 0.8: met |",
            "| far, 300 ns | ours | 400 ns | theirs | 4 | at most 0.8: **missed** |");
    assertThat(root.resolve("checks/benchmarks/target/bench/a.json"))
        .content()
        .containsOnlyOnce("MOVED");
  }

  @Test
  void tailsComeFromSingleMessagesAndLeaveTheMedianAlone() {
    RunningContender player =
        new RunningContender() {
          @Override
          public double time(Work work, int size, Duration slice) {
            return 7;
          }

          @Override
          public double[] timeEach(int size) {
            return IntStream.rangeClosed(1, 1000).asDoubleStream().toArray();
          }
        };

    bench("", row("a", new Contender("ours", (_, _) -> player), taking("theirs", 7)));

    assertThat(cells()).contains("| ours | 7 ns | 990 ns | 999 ns |");
  }

  @Test
  void severalSizesHaveALineEach() {
    bench("--size 3,4k", row("a", taking("ours", 1, 9), taking("theirs", 2, 3)));

    assertThat(cells())
        .contains("| 3 B | 1 ns | 2 ns | 0.5 |", "| 4 KiB | 9 ns | 3 ns | 3 **missed** |");
  }

  @Test
  void onlyWriteChangesThePageAndARowReplacesOnlyItself() {
    Row kept = row("a", taking("ours", 11), taking("theirs", 22));
    bench("", kept);
    assertThat(page).hasContent(EMPTY_PAGE);

    bench("--write", kept, row("b", taking("ours", 33), taking("theirs", 44)));
    bench("--write b", kept, row("b", taking("ours", 55), taking("theirs", 50)));

    assertThat(page)
        .content()
        .containsSubsequence("JDK", "11 ns", "22 ns", "between", "55 ns", "50 ns")
        .doesNotContain("33 ns", "44 ns");
  }

  @Test
  void targetsAreShownOnTheTerminalAndNotInTheManual() {
    Row sized = row("c", taking("ours", 9), taking("theirs", 3)).sizes(1, 2);

    bench("--write", row("a", taking("ours", 4), taking("theirs", 2)), sized);

    assertThat(cells()).contains("at most 0.8: **missed**", "3 **missed**");
    assertThat(page)
        .content()
        .contains("| work |  | ours: 4 ns | theirs: 2 ns | 2 |  | `a` |", "| 2 B ")
        .doesNotContain("missed", "at most");
  }

  @Test
  void aRowThatLacksAPeerSaysSoAndIsNotWritten() {
    Contender absent =
        new Contender(
            "theirs",
            (_, _) -> {
              throw new Contender.Unavailable("install it");
            });

    assertThat(bench("--write", row("a", taking("ours", 3), absent))).isZero();

    assertThat(cells()).contains("| ours | 3 ns |", "Not run: theirs: install it");
    assertThat(page).hasContent(EMPTY_PAGE);
  }

  @Test
  void aContenderThatFailsFailsTheRunButNotTheOtherRows() {
    Contender broken = Program.of(_ -> List.of("sh", "-c", "echo broken; exit 3")).named("theirs");

    int status =
        bench(
            "--write",
            row("a", taking("ours", 1), broken),
            row("b", taking("ours", 1), taking("theirs", 2)));

    assertThat(status).isOne();
    assertThat(output.toString()).contains("a failed: theirs: it ended: broken");
    assertThat(page).content().contains("| `a` |\nbetween\n| work |").contains("0.5 |  | `b` |");
  }

  @Test
  void realEndsInJavaAndCTakeOrdersAndAreEnded() throws Exception {
    CCompiler.needsHeaders("libc6-dev", "stdio.h");
    Program verbs =
        Program.java(VerbsEnd.class, "-XX:TieredStopAtLevel=1")
            .with("PROVIDER", "shm")
            .with("BLOCKS");
    Row row =
        row("a", verbs.named("ours"), Program.limit("tcp").named("theirs"))
            .taking(new Effort(1, 1, Duration.ZERO, Duration.ZERO, Duration.ZERO));

    Row.Outcome outcome =
        row.run(
            new BenchContext(Path.of("../.."), root, List.of(cpu, cpu)),
            new Row.Options(null, List.of()));

    Round round = outcome.rounds().getFirst();
    assertThat(round.times()).containsOnlyKeys("ours", "theirs");
    assertThat(round.tails().values()).hasSize(2).allMatch(times -> times.length == 1);
    assertThat(ProcessHandle.current().children()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "nothing, nothing",
    "--launches 0, --launches",
    "--size 2g, --size",
    "--write --quick, --quick",
    "--cpus 1, --cpus"
  })
  void badInputIsNamed(String arguments, String named) {
    assertThat(bench(arguments, row("a", taking("ours", 1), taking("theirs", 2)))).isEqualTo(2);

    assertThat(output.toString()).hasLineCount(1).contains(named);
  }

  @Test
  void theManualHasAPlaceForEveryRowAndTheReadmeForItsHeadline() throws IOException {
    String manual = Files.readString(Path.of("../../docs/performance.md"));
    for (Row row : Rows.all()) {
      assertThat(manual).containsAnyOf("| `" + row.name() + "` |\n", "bench:" + row.name() + " ");
    }
    assertThat(Rows.all()).map(Row::name).doesNotHaveDuplicates();

    Map<String, Double> times = Map.of("verbs4j", 32_768.0, "UCX", 65_536.0, "Aeron", 3.0);
    List<Round> rounds =
        List.of(
            new Round(0, 8, Round.Placement.NEAR, 80, times, Map.of()),
            new Round(0, 1 << 20, Round.Placement.ANY, Double.NaN, times, Map.of()));
    Page readme = new Page(Files.copy(Path.of("../../README.md"), root.resolve("readme")));
    readme.write(
        "headline",
        new Page.Block(
            Rows.headline(Map.of("shm-lat", rounds, "shm-rate", rounds, "shm-write", rounds))
                .get()));
    assertThat(readme.file())
        .content()
        .containsSubsequence("32.8 µs", "3 ns", "32 GB/s", "16 GB/s");
  }

  private int bench(String arguments, Row... rows) {
    Bench bench = new Bench(List.of(rows), root);
    bench.cpus = Collections.nCopies(2, cpu);
    return OneLineErrors.on(new CommandLine(bench))
        .setOut(new PrintWriter(output, true))
        .setErr(new PrintWriter(output, true))
        .execute(arguments.isEmpty() ? new String[0] : arguments.split(" ", -1));
  }

  private String cells() {
    return output.toString().replaceAll(" +", " ");
  }

  private static Comparison row(String name, Contender ours, Contender theirs) {
    return new Comparison(name, "work", Work.ECHO)
        .taking(Effort.of(1, ROUNDS, 1))
        .of(ours)
        .against(theirs, 0.8);
  }

  /** Reports these times in turn. */
  private Contender taking(String name, double... nanos) {
    return following(name, turn -> nanos[turn % nanos.length]);
  }

  private Contender following(String name, IntToDoubleFunction nanosOfTurn) {
    RunningContender player =
        (_, _, _) -> {
          turns.add(name);
          return nanosOfTurn.applyAsDouble(Collections.frequency(turns, name) - 1);
        };
    return new Contender(name, (_, _) -> player);
  }
}
