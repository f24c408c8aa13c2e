package io.verbs4j.cli.perf;

import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.ProviderInfo;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Listening;
import io.verbs4j.cli.support.OneLineErrors;
import io.verbs4j.cli.support.Parsing;
import io.verbs4j.cli.support.ProviderOption;
import io.verbs4j.cli.support.Ranges;
import io.verbs4j.cli.support.ThisJvm;
import io.verbs4j.cli.timing.CpuPin;
import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** {@code verbs4j perf}. */
@Command(
    name = "perf",
    description = {
      "Measure latency and bandwidth between two processes.",
      "It starts its own server on this host, unless given --server or --connect. Send and write"
          + " latency is half a round trip; read and atomic latency is a whole one."
    },
    footer = {
      "  verbs4j perf",
      "  verbs4j perf send-lat write-bw --size 8,4k,1MiB --cpus 0,1 --json",
      "  verbs4j perf --server --bind 192.0.2.1",
      "  verbs4j perf read-bw --size all --connect 192.0.2.1"
    })
public final class PerfCommand implements Callable<Integer> {
  private static final int DEFAULT_PORT = 18_515;
  private static final long DEFAULT_MAX_MEMORY = 256 << 20;

  @Spec CommandSpec spec;
  @Mixin RunOptions runs;

  @Option(names = "--json", description = "Print one JSON object a line.")
  boolean json;

  @Option(
      names = "--cpus",
      paramLabel = "CPU",
      split = ",",
      converter = Ranges.NotNegative.class,
      description = "Pin the working thread of this process, and then of its own server: 0,1.")
  List<Integer> cpus = List.of();

  @Option(
      names = "--connect",
      paramLabel = "HOST[:PORT]",
      converter = Parsing.Address.class,
      description = "Measure against a running server. Default port: " + DEFAULT_PORT + ".")
  @Nullable HostPort connect;

  @Option(names = "--server", description = "Serve one client, which chooses the tests, and exit.")
  boolean server;

  @Option(
      names = "--bind",
      paramLabel = "HOST[:PORT]",
      converter = Parsing.Address.class,
      description = "Where --server listens. Default: all addresses. Port 0 picks a free one.")
  @Nullable HostPort bind;

  @Option(names = "--persistent", description = "Have --server serve one client after another.")
  boolean persistent;

  @Option(
      names = "--max-memory",
      paramLabel = "SIZE",
      converter = Parsing.Size.class,
      description = "The most buffer memory that a client may ask of --server. Default: 256MiB.")
  @Nullable Long maxMemory;

  @Option(names = ServerProcess.CHILD_FLAG, hidden = true)
  boolean child;

  @Mixin ProviderOption provider;

  PerfCommand() {}

  @Override
  public Integer call() throws IOException, InterruptedException {
    checkArguments();
    if (server) {
      serve();
      return 0;
    }
    Report report = new Report(spec.commandLine().getOut(), spec.commandLine().getErr(), json);
    try {
      if (connect == null) {
        measureLocally(report);
      } else {
        try (Client client = new Client(connect.orPort(DEFAULT_PORT), provider.deviceOptions())) {
          client.run(runs.schedule(1), cpu(0), report);
        }
      }
    } finally {
      report.clearProgress();
    }
    if (report.isEmpty()) {
      throw new CommandFailure("no test could run");
    }
    return 0;
  }

  private void checkArguments() {
    if (server && connect != null) {
      throw badInput("--server and --connect exclude each other");
    }
    if (!server && (bind != null || persistent)) {
      throw badInput((persistent ? "--persistent" : "--bind") + " needs --server");
    }
    if (!server && maxMemory != null) {
      throw badInput("--max-memory needs --server");
    }
    if (cpus.size() > (server || connect != null ? 1 : 2)) {
      throw badInput("--cpus takes one CPU for each process that this command runs");
    }
    try {
      runs.schedule(1);
    } catch (IllegalArgumentException e) {
      throw badInput(String.valueOf(e.getMessage()));
    }
  }

  private void serve() throws IOException, InterruptedException {
    if (child) {
      ThisJvm.exitWithParent();
    }
    InetSocketAddress address =
        bind == null ? Listening.orWildcard(null, DEFAULT_PORT) : bind.orPort(DEFAULT_PORT);
    try (Listener listener = Rdma.listen(address, provider.deviceOptions());
        var _ = CpuPin.to(cpu(0))) {
      spec.commandLine().getOut().println(Listening.line(listener));
      Server answering =
          new Server(listener, Objects.requireNonNullElse(maxMemory, DEFAULT_MAX_MEMORY));
      do {
        try {
          answering.serveClient();
        } catch (CommandFailure | RdmaException e) {
          if (!persistent) {
            throw e;
          }
          OneLineErrors.print(spec.commandLine(), e.getMessage());
        }
      } while (persistent);
    }
  }

  private void measureLocally(Report report) throws IOException, InterruptedException {
    boolean survey = provider.chosen().isEmpty() && runs.tests.isEmpty();
    List<ProviderInfo> providers = survey ? Rdma.providers() : chosenProviders();
    int available = (int) providers.stream().filter(p -> !p.devices().isEmpty()).count();
    // A bad CPU is the user's mistake, and must not pass for a provider that does not work.
    for (Integer cpu : cpus) {
      CpuPin.to(cpu).close();
    }
    for (ProviderInfo next : providers) {
      String obstacle =
          next.devices().isEmpty()
              ? String.join("; ", next.problems())
              : measureOn(next.name(), runs.schedule(available), report);
      if (obstacle != null && !survey) {
        throw new CommandFailure(next.name() + " is unavailable: " + obstacle);
      } else if (obstacle != null) {
        report.unavailable(next.name(), obstacle);
      }
    }
  }

  private List<ProviderInfo> chosenProviders() throws RdmaException {
    if (!provider.chosen().isEmpty()) {
      return provider.chosen().stream().map(Rdma::provider).toList();
    }
    try (Device preferred = Rdma.open(DeviceOptions.DEFAULT)) {
      return List.of(Rdma.provider(preferred.info().provider()));
    }
  }

  /** Returns why two processes of this host cannot connect through the provider, or else null. */
  private @Nullable String measureOn(String name, Schedule schedule, Report report)
      throws IOException, InterruptedException {
    PrintWriter err = spec.commandLine().getErr();
    report.progress(name + ": starting a server");
    try (ServerProcess process = new ServerProcess(name, schedule.mostBufferBytes(), cpu(1), err)) {
      Client client;
      try {
        client = new Client(process.awaitAddress(), DeviceOptions.DEFAULT.withProviders(name));
      } catch (CommandFailure | RdmaException e) {
        return e.getMessage();
      }
      try (client) {
        client.run(schedule, cpu(0), report);
        return null;
      } catch (CommandFailure e) {
        throw process.explain(e);
      }
    }
  }

  private @Nullable Integer cpu(int process) {
    return process < cpus.size() ? cpus.get(process) : null;
  }

  private ParameterException badInput(String message) {
    return new ParameterException(spec.commandLine(), message);
  }
}
