package io.verbs4j.benchmarks.rows;

import static io.verbs4j.benchmarks.conductor.Work.ECHO;
import static io.verbs4j.benchmarks.conductor.Work.STREAM;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.benchmarks.conductor.Contender;
import io.verbs4j.benchmarks.conductor.Contender.Unavailable;
import io.verbs4j.benchmarks.conductor.Effort;
import io.verbs4j.benchmarks.conductor.Launch;
import io.verbs4j.benchmarks.conductor.ProcessGroup;
import io.verbs4j.benchmarks.conductor.RunningContender;
import io.verbs4j.cli.support.ThisJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Debian's C programs under {@code verbs4j run}. They take no orders, so each turn is a new run.
 */
final class RunRows {
  private static final int EXCHANGES = 3_000_000;
  private static final int TYPICAL_COLUMN = 4;
  private static final Duration LONGEST_START = Duration.ofSeconds(30);

  private RunRows() {}

  static List<Row> all() {
    Contender alone = new Contender("`true` alone", (_, _) -> timed(List.of("true"), Map.of()));
    return List.of(
        new Comparison("run-lat", "8 B send on shm from C, half a round trip", ECHO)
            .taking(Effort.of(1, 24, 100))
            .byPlacement()
            .of(new Contender("`ib_send_lat`", (rig, _) -> sendLatency(rig, EXCHANGES)))
            .against(Programs.verbs("shm").named(Programs.PLAIN), 2)
            .of(new Contender("`ib_send_lat`, its first 1000", (rig, _) -> sendLatency(rig, 1000))),
        new Comparison("run-start", "A C program, from its start to its end", STREAM)
            .taking(Effort.of(1, 15, 1))
            .of(command("true"))
            .of(command("ibv_devinfo", "-d", "shm0"))
            .of(command("ibv_devinfo"))
            .of(new Contender("`true` as a child", (_, _) -> timed(List.of("true"), environment())))
            .against(alone));
  }

  private static Contender command(String... program) {
    return new Contender(
        "`verbs4j run -- " + String.join(" ", program) + "`",
        (_, _) -> timed(underRun(List.of(program)), Map.of()));
  }

  private static RunningContender timed(List<String> command, Map<String, String> variables)
      throws IOException, InterruptedException {
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().putAll(variables);
    // The first run fills the cache.
    output(builder);
    return (_, _, _) -> {
      long start = System.nanoTime();
      output(builder);
      return (double) (System.nanoTime() - start);
    };
  }

  /** The median of perftest's own times. In a long run that leaves out the JIT's first second. */
  private static RunningContender sendLatency(Launch rig, int exchanges)
      throws IOException, InterruptedException {
    Map<String, String> variables = environment();
    output(new ProcessBuilder("sh", "-c", "command -v ib_send_lat || exit 127"));
    return (_, size, _) -> {
      List<String> server =
          List.of("ib_send_lat", "-d", "shm0", "-F", "-s", "" + size, "-n", "" + exchanges);
      try (ProcessGroup group = rig.newCrew()) {
        group.start(server, variables);
        awaitListener();
        Process client =
            group.start(Stream.concat(server.stream(), Stream.of("127.0.0.1")).toList(), variables);
        return 1000
            * Double.parseDouble(
                group.line(client, " " + size + " ").strip().split("\\s+", -1)[TYPICAL_COLUMN]);
      }
    };
  }

  /** Its client does not try twice. The benchmarks have a network namespace to themselves. */
  private static void awaitListener() throws IOException, InterruptedException {
    long deadline = System.nanoTime() + LONGEST_START.toNanos();
    while (!Files.readString(Path.of("/proc/net/tcp")).contains(":4853 00000000:0000 0A")
        && System.nanoTime() - deadline < 0) {
      Thread.sleep(10);
    }
  }

  private static Map<String, String> environment() throws IOException, InterruptedException {
    Map<String, String> variables = new HashMap<>();
    for (String variable :
        output(new ProcessBuilder(underRun(List.of("env", "-0")))).split("\0", 0)) {
      String[] parts = variable.split("=", 2);
      variables.put(parts[0], parts[1]);
    }
    return variables;
  }

  private static List<String> underRun(List<String> program) {
    List<String> command = new ArrayList<>(ThisJvm.command(List.of(), "io.verbs4j.cli.Main"));
    command.addAll(List.of("run", "--"));
    command.addAll(program);
    return command;
  }

  private static String output(ProcessBuilder builder) throws IOException, InterruptedException {
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    if (process.waitFor() != 0) {
      throw process.exitValue() == 127
          ? new Unavailable("it needs ibverbs-utils and perftest")
          : new IOException(builder.command().getLast() + " failed: " + output);
    }
    return output;
  }
}
