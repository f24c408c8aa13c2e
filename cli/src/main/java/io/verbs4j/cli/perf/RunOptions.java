package io.verbs4j.cli.perf;

import io.verbs4j.cli.support.Ranges;
import io.verbs4j.cli.timing.DurationConverter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The arguments that say what to measure. The client passes them on to the server. */
final class RunOptions {
  private static final int SMALL = 8;
  private static final int MEDIUM = 64 << 10;
  private static final int LARGE = 1 << 20;
  private static final int USUAL_DEPTH = 256;
  private static final int MOST_BYTES_IN_FLIGHT = 16 << 20;
  private static final Duration USUAL_TIME = Duration.ofSeconds(1);
  private static final Duration OVERVIEW_TIME = Duration.ofSeconds(14);
  private static final Duration OVERVIEW_SPARE_TIME = Duration.ofSeconds(36);
  private static final Duration OVERVIEW_LONGEST_WARM_UP = Duration.ofSeconds(6);
  private static final int MOST_WARM_UPS = 4;

  @Parameters(
      paramLabel = "TEST",
      completionCandidates = Benchmark.Labels.class,
      description = {
        "send-lat, send-bw, write-lat, write-bw, read-lat, read-bw or atomic-lat.",
        "With none, a short table of them all on every provider that works."
      })
  List<String> tests = List.of();

  @Option(
      names = "--size",
      paramLabel = "SIZES",
      converter = MessageSizes.Converter.class,
      description = {
        "Message sizes, such as 8, 4k, 1MiB, 8,4k or all (2 B to 8 MiB).",
        "Default: 8 for latency, 64k for bandwidth. An atomic has 8 bytes."
      })
  @Nullable MessageSizes sizes;

  @Option(
      names = "--duration",
      paramLabel = "TIME",
      converter = DurationConverter.class,
      description =
          "How long to measure each test and size, such as 2, 0.5s or 200ms. Default: 1s.")
  @Nullable Duration duration;

  @Option(
      names = "--warmup",
      paramLabel = "TIME",
      converter = DurationConverter.class,
      description = {
        "How long a test must be steady before that. It gets up to 4 times as long.",
        "Default: the duration, at most 1s."
      })
  @Nullable Duration warmUp;

  @Option(
      names = "--depth",
      paramLabel = "N",
      converter = Ranges.Positive.class,
      description = "Outstanding requests in a bandwidth test. Default: 256, or 16 MiB if fewer.")
  @Nullable Integer depth;

  @Option(
      names = "--batch",
      paramLabel = "N",
      converter = Ranges.Positive.class,
      description = "Requests per doorbell in a bandwidth test. Default: 1.")
  int batch = 1;

  @Option(names = "--events", description = "Sleep until a completion comes, and do not spin.")
  boolean events;

  @Option(names = "--verify", description = "Check every byte. That counts in the time measured.")
  boolean verify;

  @Option(
      names = "--tuned",
      description = "Depart from the plain program: " + Plan.TUNING + ", single-threaded queues.")
  boolean tuned;

  @Option(names = "--thread-safe", description = "Keep the thread-safe queues with --tuned.")
  boolean threadSafe;

  private record Row(Benchmark test, int size) {}

  /** The overview shares a fixed time among the providers that it runs on. */
  Schedule schedule(int providers) {
    if (duration != null && duration.isZero()) {
      throw new IllegalArgumentException("--duration must be above 0");
    }
    List<Row> rows = rows();
    boolean overview = tests.isEmpty() && sizes == null;
    Duration usual =
        overview
            ? shorter(USUAL_TIME, OVERVIEW_TIME.dividedBy(2L * rows.size() * providers))
            : USUAL_TIME;
    Duration measured = Objects.requireNonNullElse(duration, usual);
    Duration before = Objects.requireNonNullElse(warmUp, shorter(measured, USUAL_TIME));
    // The overview's runs are too short for a multiple of them to outlast the compiler.
    boolean shares = overview && duration == null && warmUp == null;
    Duration longest = shares ? OVERVIEW_LONGEST_WARM_UP : before.multipliedBy(MOST_WARM_UPS);
    Duration spare =
        shares ? OVERVIEW_SPARE_TIME.dividedBy(providers) : longest.multipliedBy(rows.size());
    List<Plan> plans = rows.stream().map(row -> plan(row, longest.plus(measured))).toList();
    return new Schedule(plans, before, longest, spare, measured);
  }

  private List<Row> rows() {
    List<Benchmark> named = tests.stream().map(Benchmark::named).toList();
    List<Row> rows = new ArrayList<>();
    for (Benchmark test : tests.isEmpty() ? List.of(Benchmark.values()) : named) {
      sizesOf(test).forEach(size -> rows.add(new Row(test, size)));
    }
    return rows;
  }

  private List<Integer> sizesOf(Benchmark test) {
    if (test == Benchmark.ATOMIC_LAT) {
      return List.of(Long.BYTES);
    } else if (sizes != null) {
      return sizes.bytes();
    } else if (test.latency) {
      return List.of(SMALL);
    } else if (!tests.isEmpty()) {
      return List.of(MEDIUM);
    }
    return test == Benchmark.SEND_BW ? List.of(SMALL, LARGE) : List.of(LARGE);
  }

  private Plan plan(Row row, Duration length) {
    boolean safe = threadSafe || !tuned;
    if (row.test.latency) {
      return new Plan(row.test, row.size, 1, 1, events, verify, safe, tuned, length);
    }
    int usual = Math.max(batch, Math.clamp(MOST_BYTES_IN_FLIGHT / row.size, 1, USUAL_DEPTH));
    int chosen = depth != null ? depth : Math.min(usual, Plan.DEEPEST);
    return new Plan(row.test, row.size, chosen, batch, events, verify, safe, tuned, length);
  }

  private static Duration shorter(Duration a, Duration b) {
    return a.compareTo(b) < 0 ? a : b;
  }
}
