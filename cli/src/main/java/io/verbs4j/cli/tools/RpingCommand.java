package io.verbs4j.cli.tools;

import io.verbs4j.DeviceOptions;
import io.verbs4j.cli.support.Listening;
import io.verbs4j.cli.support.OneLineErrors;
import io.verbs4j.cli.support.Parsing;
import io.verbs4j.cli.support.ProviderOption;
import io.verbs4j.cli.support.Ranges;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import picocli.CommandLine.Unmatched;

/** {@code verbs4j rping}. */
@Command(
    name = "rping",
    description = "Ping with RDMA reads and writes. The other end may be rdma-core's rping.",
    exitCodeOnInvalidInput = RpingCommand.BAD_INPUT,
    exitCodeOnExecutionException = RpingCommand.FAILED,
    footer = {"  verbs4j rping -s -a 127.0.0.1 -v", "  verbs4j rping -c -a 127.0.0.1 -C 3 -v -V"})
public final class RpingCommand implements Callable<Integer> {
  static final int BAD_INPUT = 22;
  static final int FAILED = 255;

  private static final int SMALLEST = 23;
  private static final int LARGEST = 65_535;

  @Spec CommandSpec spec;

  @Option(names = "-s", description = "Be the server.")
  boolean server;

  @Option(names = "-c", description = "Be the client.")
  boolean client;

  @Option(
      names = "-a",
      paramLabel = "ADDRESS",
      converter = Parsing.Host.class,
      description = "The server's address. Default: all addresses, or for a client loopback.")
  @Nullable InetAddress address;

  @Option(
      names = "-I",
      paramLabel = "SOURCE",
      converter = Parsing.Host.class,
      description = "The address that the client connects from.")
  @Nullable InetAddress source;

  @Option(
      names = "-p",
      paramLabel = "PORT",
      converter = Ranges.Port.class,
      description = "The port. Default: 7174. With 0 a server picks one and prints it.")
  int port = 7174;

  @Option(
      names = "-S",
      paramLabel = "SIZE",
      description = "Bytes in a ping, 23 to 65535; at the server, the most. Default: 64.")
  int size = 64;

  @Option(names = "-C", paramLabel = "COUNT", description = "Pings to send. Default: 0, no end.")
  int count;

  @Option(names = "-v", description = "Print each ping.")
  boolean verbose;

  @Option(names = "-V", description = "Check that each ping comes back unchanged.")
  boolean validate;

  @Option(names = "-d", description = "Print each step.")
  boolean debug;

  @Option(names = "-P", description = "Keep the server running, for any number of clients.")
  boolean persistent;

  @Option(names = "-q", description = "Move the queue pair through its states by hand.")
  boolean selfManaged;

  @Mixin ProviderOption provider;

  @Unmatched List<String> unknown = new ArrayList<>();

  RpingCommand() {}

  @Override
  public Integer call() throws Exception {
    if (!unknown.isEmpty()) {
      return usage("unknown argument '" + unknown.getFirst() + "'");
    }
    if (size < SMALLEST || size > LARGEST) {
      // rdma-core's line, which overstates the upper bound by one.
      err().printf("Invalid size %s (valid range is %s to %s)%n", size, SMALLEST, LARGEST + 1);
      return BAD_INPUT;
    }
    if (count < 0) {
      err().println("Invalid count " + count);
      return BAD_INPUT;
    }
    if (server == client) {
      return usage("choose one of -s and -c");
    }
    boolean succeeded =
        server
            ? new RpingServer(this).run(Listening.orWildcard(address, port))
            : new RpingClient(this)
                .run(
                    new InetSocketAddress(
                        Objects.requireNonNullElse(address, InetAddress.getLoopbackAddress()),
                        port));
    return succeeded ? 0 : FAILED;
  }

  DeviceOptions deviceOptions() {
    return provider.deviceOptions();
  }

  private int usage(String problem) {
    OneLineErrors.print(spec.commandLine(), problem);
    spec.commandLine().usage(out());
    return BAD_INPUT;
  }

  PrintWriter out() {
    return spec.commandLine().getOut();
  }

  PrintWriter err() {
    return spec.commandLine().getErr();
  }

  void complain(Exception failure) {
    OneLineErrors.report(spec.commandLine(), failure);
  }

  void debug(String step) {
    if (debug) {
      out().println(step);
    }
  }
}
