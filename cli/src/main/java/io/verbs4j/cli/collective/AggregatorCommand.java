package io.verbs4j.cli.collective;

import io.verbs4j.Rdma;
import io.verbs4j.cli.support.Listening;
import io.verbs4j.cli.support.Parsing;
import io.verbs4j.cli.support.ProviderOption;
import io.verbs4j.cli.support.Ranges;
import io.verbs4j.cli.support.ThisJvm;
import io.verbs4j.fabric.Aggregator;
import io.verbs4j.fabric.AggregatorOptions;
import io.verbs4j.fabric.DataType;
import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code verbs4j aggregator}. */
@Command(
    name = "aggregator",
    description = {
      "Serve as a node of a software tree that reduces for collective operations.",
      "With VERBS4J_SECRET set, it admits only ranks and aggregators that prove it."
    },
    footer = {
      "  verbs4j aggregator --bind 192.0.2.1",
      "  verbs4j aggregator --bind 192.0.2.2 --parent 192.0.2.1 --max-size 64k"
    })
public final class AggregatorCommand implements Callable<Integer> {
  private static final int DEFAULT_PORT = 18_516;

  @Spec CommandSpec spec;

  @Option(
      names = "--bind",
      paramLabel = "HOST[:PORT]",
      converter = Parsing.Address.class,
      description =
          "Where to listen. Default: all addresses, port "
              + DEFAULT_PORT
              + ". Port 0 picks a free one.")
  @Nullable HostPort bind;

  @Option(
      names = "--parent",
      paramLabel = "HOST[:PORT]",
      converter = Parsing.Address.class,
      description = "The aggregator above this one. The root has none.")
  @Nullable HostPort parent;

  @Option(
      names = "--max-jobs",
      paramLabel = "N",
      converter = Ranges.Positive.class,
      description = "Serve this many jobs at once. Default: ${DEFAULT-VALUE}.")
  int maxJobs = AggregatorOptions.DEFAULT.maxJobs();

  @Option(
      names = "--max-connections",
      paramLabel = "N",
      converter = Ranges.Positive.class,
      description = "Allow each job this many connections. Default: ${DEFAULT-VALUE}.")
  int maxConnections = AggregatorOptions.DEFAULT.maxConnections();

  @Option(
      names = "--max-size",
      paramLabel = "BYTES",
      converter = Parsing.Size.class,
      description = "Leave larger vectors to the ranks. Default: no limit.")
  @Nullable Long maxSize;

  @Option(
      names = "--types",
      paramLabel = "TYPE",
      split = ",",
      description =
          "Leave other types to the ranks: int8 to int64, uint8 to uint64, float16, bfloat16, float, double.")
  List<DataType> types = List.of(DataType.values());

  @Option(names = Children.FLAG, hidden = true)
  boolean child;

  @Mixin ProviderOption provider;

  AggregatorCommand() {}

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (child) {
      ThisJvm.exitWithParent();
    }
    AggregatorOptions options =
        AggregatorOptions.DEFAULT
            .withDevices(provider.deviceOptions())
            .withMaxJobs(maxJobs)
            .withMaxConnections(maxConnections)
            .withMaxBytes(maxSize == null ? Long.MAX_VALUE : maxSize)
            .withTypes(Set.copyOf(types));
    if (parent != null) {
      options = options.withParent(parent.orPort(DEFAULT_PORT));
    }
    InetSocketAddress address =
        bind == null ? Listening.orWildcard(null, DEFAULT_PORT) : bind.orPort(DEFAULT_PORT);
    try (Aggregator aggregator = Aggregator.start(address, options)) {
      spec.commandLine()
          .getOut()
          .println(Listening.line(aggregator.address(), aggregator.devices()));
      aggregator.awaitClose(Rdma.FOREVER);
    }
    return 0;
  }
}
