package io.verbs4j.cli.selftest;

import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Listening;
import io.verbs4j.cli.support.OneLineErrors;
import io.verbs4j.cli.support.Parsing;
import io.verbs4j.cli.support.Ranges;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.ProviderNames;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code verbs4j selftest}. */
@Command(
    name = "selftest",
    description = {
      "Test a device, and print a report that is fit for a bug tracker.",
      "It tests a NIC if there is one, and otherwise the first software device."
    },
    footer = {
      "  verbs4j selftest",
      "  verbs4j selftest --device mlx5_0 --json",
      "  verbs4j selftest --provider roce SendTest speed",
      "  verbs4j selftest --server",
      "  verbs4j selftest --connect 192.0.2.1 --secret SECRET"
    })
public final class SelftestCommand implements Callable<Integer> {
  static final int MOST_SLOWDOWN = 1000;
  static final String SECRET_VARIABLE = "VERBS4J_SECRET";

  private static final int DEFAULT_PORT = 18_516;

  @Spec CommandSpec spec;

  @Parameters(
      paramLabel = "CHECK",
      description = "Run only these: a class, Class.method, or speed. Default: all.")
  List<String> checks = List.of();

  // The usual flag would check the name by listing devices, in the one JVM that must not crash.
  @Option(
      names = "--provider",
      paramLabel = "NAME",
      description = "Test a device of this provider; 'verbs4j devices' lists them.")
  String providers = "";

  @Option(names = "--device", paramLabel = "NAME", description = "Test this device.")
  @Nullable String device;

  @Option(
      names = "--address",
      paramLabel = "HOST",
      converter = Parsing.Host.class,
      description = "The device's IP address. Default: one of its interface.")
  @Nullable InetAddress address;

  @Option(names = "--json", description = "Print the report as one JSON object.")
  boolean json;

  @Option(
      names = "--slowdown",
      paramLabel = "N",
      converter = Ranges.Positive.class,
      description = "Multiply every time limit, as under emulation. Default: 1.")
  int slowdown = 1;

  @Option(names = "--server", description = "Print a secret, serve one run of --connect, and exit.")
  boolean server;

  @Option(
      names = "--bind",
      paramLabel = "HOST[:PORT]",
      converter = Parsing.Address.class,
      description = "Where --server listens. Default: all addresses. Port 0 picks a free one.")
  @Nullable HostPort bind;

  @Option(
      names = "--connect",
      paramLabel = "HOST[:PORT]",
      converter = Parsing.Address.class,
      description = "Test against a server. Default port: " + DEFAULT_PORT + ".")
  @Nullable HostPort connect;

  @Option(
      names = "--secret",
      paramLabel = "SECRET",
      description = "What the server printed. Default: " + SECRET_VARIABLE + ".")
  @Nullable String secret;

  SelftestCommand() {}

  @Override
  public Integer call() throws IOException {
    checkArguments();
    if (getClass().getResource("/io/verbs4j/conformance/harness/Checks.class") == null) {
      throw new CommandFailure("only verbs4j.jar holds the checks; run java -jar verbs4j.jar");
    }
    try {
      boolean passed = run();
      // Both the writer and the stream under it swallow their errors, so each is asked.
      if (spec.commandLine().getOut().checkError() || System.out.checkError()) {
        throw new CommandFailure("cannot write to standard output");
      }
      return passed ? 0 : 1;
    } catch (IllegalArgumentException e) {
      throw badInput(String.valueOf(e.getMessage()));
    }
  }

  private boolean run() throws IOException {
    PrintWriter out = spec.commandLine().getOut();
    List<String> named =
        providers.isBlank() ? ProviderNames.preset() : ProviderNames.parse(providers);
    Choice choice = new Choice(named, device == null ? null : device.strip(), address, null, null);
    if (server) {
      new Server(choice, slowdown, out, line -> OneLineErrors.print(spec.commandLine(), line))
          .serve(
              bind == null ? Listening.orWildcard(null, DEFAULT_PORT) : bind.orPort(DEFAULT_PORT));
      return true;
    }
    Report report = new Report(out, json);
    String inEnvironment = System.getenv().getOrDefault(SECRET_VARIABLE, "");
    String proof = (secret == null ? inEnvironment : secret).strip().toLowerCase(Locale.ROOT);
    report.hide(Map.of(inEnvironment, "<secret>"));
    report.hide(Map.of(proof, "<secret>"));
    if (connect != null && proof.isEmpty()) {
      throw badInput("--connect needs the --secret that the server printed");
    }
    Selftest selftest = new Selftest(choice, checks.stream().map(String::strip).toList(), report);
    return connect == null
        ? selftest.runHere(slowdown)
        : selftest.runAgainst(connect.orPort(DEFAULT_PORT), proof, slowdown);
  }

  private void checkArguments() {
    if (server && connect != null) {
      throw badInput("--server and --connect exclude each other");
    }
    if (server && (json || !checks.isEmpty())) {
      throw badInput("the client chooses the checks and prints the report, not --server");
    }
    if (!server && bind != null) {
      throw badInput("--bind needs --server");
    }
    if (connect == null && secret != null) {
      throw badInput("--secret needs --connect; a server makes its own");
    }
    if (slowdown > MOST_SLOWDOWN) {
      throw badInput("--slowdown is at most " + MOST_SLOWDOWN);
    }
  }

  private ParameterException badInput(String message) {
    return new ParameterException(spec.commandLine(), message);
  }
}
