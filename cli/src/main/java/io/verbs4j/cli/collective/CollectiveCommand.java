package io.verbs4j.cli.collective;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.sun.management.OperatingSystemMXBean;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Parsing;
import io.verbs4j.cli.support.ProviderOption;
import io.verbs4j.cli.support.Ranges;
import io.verbs4j.cli.support.Words;
import io.verbs4j.cli.timing.CpuPin;
import io.verbs4j.cli.timing.DurationConverter;
import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Event;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.GroupOptions;
import io.verbs4j.fabric.Job;
import io.verbs4j.fabric.Reduction;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;

/** {@code verbs4j collective}. */
@Command(
    name = "collective",
    description = {
      "Run an operation among ranks, and measure its latency and bandwidth.",
      "With --ranks it starts that many local processes. Without, it is one rank of a job that"
          + " mpirun, srun or torchrun started, and VERBS4J_RENDEZVOUS is an address of rank 0."
    },
    footer = {
      "  verbs4j collective allreduce --ranks 4 --size 1MiB --verify",
      "  verbs4j collective barrier --ranks 8 --offload --json"
    })
public final class CollectiveCommand implements Callable<Integer> {
  /** Marks a child's result among whatever else its JVM prints. */
  static final String RESULT = "result ";

  private static final int WARM_UP_SLICES = 10;
  private static final int MOST_RANKS = 256;
  private static final String REDUCTIONS = "sum, average, min, max, min-location or max-location";

  @Spec CommandSpec spec;

  @Parameters(
      paramLabel = "OPERATION",
      converter = Workload.Named.class,
      description = "One of " + Workload.NAMES + ".")
  Workload workload;

  @Option(
      names = "--ranks",
      paramLabel = "N",
      converter = RankCount.class,
      description = "Start this many ranks.")
  @Nullable Integer ranks;

  @Option(
      names = "--size",
      paramLabel = "BYTES",
      converter = Parsing.Size.class,
      description = "The vector, or one rank's slice of it, such as 8, 4k or 1MiB. Default: 8.")
  long size = 8;

  @Option(
      names = "--type",
      paramLabel = "TYPE",
      description =
          "int8 to int64, uint8 to uint64, float16, bfloat16, float or double. Default: the first of double, float and int8 that divides the size.")
  @Nullable DataType type;

  @Option(
      names = "--reduction",
      paramLabel = "NAME",
      converter = NamedReduction.class,
      description = "One of " + REDUCTIONS + ". Default: sum.")
  @Nullable Reduction reduction;

  @Option(names = "--offload", description = "Start a tree of aggregators too, and use it.")
  boolean offload;

  @Option(names = "--verify", description = "Check every rank's result after each batch.")
  boolean verify;

  @Option(names = "--json", description = "Print one JSON object.")
  boolean json;

  @Option(
      names = "--warmup",
      paramLabel = "TIME",
      converter = DurationConverter.class,
      description = "Run for this long first. Default: 2s.")
  Duration warmUp = Duration.ofSeconds(2);

  @Option(
      names = "--duration",
      paramLabel = "TIME",
      converter = DurationConverter.class,
      description = "Measure for this long. Default: 1s.")
  Duration duration = Duration.ofSeconds(1);

  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      converter = DurationConverter.class,
      description = "Fail when nothing has moved for this long. Default: 2m.")
  Duration timeout = GroupOptions.DEFAULT.timeout();

  @Option(
      names = "--cpus",
      paramLabel = "CPU",
      split = ",",
      converter = Ranges.NotNegative.class,
      description = "Pin the ranks' working threads to these CPUs in turn.")
  List<Integer> cpus = List.of();

  @Option(names = Children.FLAG, hidden = true)
  boolean child;

  @Mixin ProviderOption provider;

  static final class NamedReduction implements ITypeConverter<Reduction> {
    @Override
    public Reduction convert(String text) {
      String name =
          text.strip().toUpperCase(Locale.ROOT).replaceFirst("[-_]?LOC(ATION)?$", "_LOCATION");
      return Vectors.REDUCTIONS.stream()
          .filter(known -> known.name().equals(name.equals("AVG") ? "AVERAGE" : name))
          .findAny()
          .orElseThrow(() -> new TypeConversionException("'" + text + "' is not " + REDUCTIONS));
    }
  }

  static final class RankCount implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      return Ranges.parse(text, "a number", 1, MOST_RANKS);
    }
  }

  CollectiveCommand() {}

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (size % type().bytes() != 0) {
      throw badInput("--size " + size + " is not a whole number of " + Words.of(type()));
    }
    if (reduction != null && !workload.reduces()) {
      throw badInput("--reduction does not apply to " + workload.word());
    }
    if (size / type().bytes() % operandWidth() != 0) {
      throw badInput("--size " + size + " is not a whole number of pairs of " + Words.of(type()));
    }
    if (workload.isUneven() && size / type().bytes() > Integer.MAX_VALUE / 2) {
      throw badInput("--size " + size + " is too large for uneven slices, which count in ints");
    }
    if (timeout.isZero()) {
      throw badInput("--timeout must be above 0");
    }
    GroupOptions options =
        GroupOptions.DEFAULT.withDevices(provider.deviceOptions()).withTimeout(timeout);
    if (ranks == null) {
      if (offload && options.aggregators().isEmpty()) {
        throw badInput("--offload needs --ranks, or aggregators in VERBS4J_AGGREGATORS");
      }
      beRank(launchersJob(), options);
    } else if (child) {
      Job job = Job.of(Integer.parseInt(System.getenv("VERBS4J_RANK")), ranks, Children::exchange);
      beRank(job, options.withHost(InetAddress.getLoopbackAddress()));
    } else {
      launch(ranks);
    }
    return 0;
  }

  private Job launchersJob() {
    try {
      return Job.fromEnvironment();
    } catch (IllegalArgumentException e) {
      throw badInput("without --ranks, " + e.getMessage());
    }
  }

  private void launch(int count) throws IOException, InterruptedException {
    checkMemory(count, count);
    List<String> shared = new ArrayList<>();
    provider.named().forEach(name -> shared.addAll(List.of("--provider", name)));
    try (Children children =
        new Children(spec.commandLine().getOut(), spec.commandLine().getErr())) {
      String aggregators = offload ? children.startTree(count, shared) : "";
      children.runRanks(
          count, spec.root().commandLine().getParseResult().originalArgs(), aggregators);
    }
  }

  private void beRank(Job job, GroupOptions options) throws IOException, InterruptedException {
    checkMemory(job.size(), 1);
    try (Arena arena = Arena.ofConfined();
        Group group = Group.open(job, options);
        var _ = CpuPin.to(cpus.isEmpty() ? null : cpus.get(job.rank() % cpus.size()))) {
      Event first = group.endpoint().events().read();
      if (job.rank() == 0 && first != null && first.type() == Event.Type.NOTIFY) {
        spec.commandLine().getErr().println(first.text());
      }
      Task task = task(job.size());
      Trial trial = new Trial(group, task, new Vectors(arena, task, job.rank()), verify);
      // In slices, so that the compiler also sees how a run ends.
      for (int slice = 0; slice < WARM_UP_SLICES; slice++) {
        trial.run(warmUp.dividedBy(WARM_UP_SLICES));
      }
      Trial.Timing timing = trial.run(duration);
      if (job.rank() == 0) {
        spec.commandLine().getOut().println((child ? RESULT : "") + report(group, timing));
      }
    }
  }

  private String report(Group group, Trial.Timing timing) {
    String operation = workload.word();
    Task task = task(group.size());
    Collective collective = workload.collective;
    String carrier =
        collective == null || workload.isUneven()
            ? "software"
            : group.carrier(collective, type(), task.reduction(), task.count());
    double bytesPerSecond = task.largestBuffer() * 1e6 / timing.meanMicros();
    if (json) {
      return JsonNodeFactory.instance
          .objectNode()
          .put("operation", operation)
          .put("ranks", group.size())
          .put("size", bytes())
          .put("type", Words.of(type()))
          .put("mean_us", timing.meanMicros())
          .put("bytes_per_second", bytesPerSecond)
          .put("iterations", timing.operations())
          .put("carried_by", carrier)
          .put("verified", verify)
          .toString();
    }
    return String.format(
        Locale.ROOT,
        "%s of %d bytes on %d ranks, carried by %s: %.2f us, %.1f MB/s%s",
        operation,
        bytes(),
        group.size(),
        carrier,
        timing.meanMicros(),
        bytesPerSecond / 1e6,
        verify ? ", verified" : "");
  }

  private void checkMemory(int groupSize, int localRanks) {
    long needed = 2 * task(groupSize).largestBuffer() * localRanks;
    long memory =
        ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
    if (needed > memory / 2) {
      throw new CommandFailure(
          "the buffers would take %s MiB, more than half of this machine's memory"
              .formatted(needed >> 20));
    }
  }

  private Task task(int groupSize) {
    Reduction chosen = reduction == null ? Reduction.SUM : reduction;
    return new Task(workload, type(), chosen, bytes() / type().bytes(), groupSize);
  }

  private long bytes() {
    return workload == Workload.BARRIER ? 0 : size;
  }

  private DataType type() {
    if (type != null) {
      return type;
    }
    long share = size / operandWidth();
    return share % Double.BYTES == 0
        ? DataType.DOUBLE
        : share % Float.BYTES == 0 ? DataType.FLOAT : DataType.INT8;
  }

  private int operandWidth() {
    return reduction == Reduction.MIN_LOCATION || reduction == Reduction.MAX_LOCATION ? 2 : 1;
  }

  private ParameterException badInput(String message) {
    return new ParameterException(spec.commandLine(), message);
  }
}
