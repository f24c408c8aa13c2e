package io.verbs4j.cli;

import io.verbs4j.c.bridge.RunOptions;
import io.verbs4j.cli.collective.AggregatorCommand;
import io.verbs4j.cli.collective.CollectiveCommand;
import io.verbs4j.cli.doctor.DoctorCommand;
import io.verbs4j.cli.perf.PerfCommand;
import io.verbs4j.cli.selftest.SelftestCommand;
import io.verbs4j.cli.support.OneLineErrors;
import io.verbs4j.cli.tools.RpingCommand;
import io.verbs4j.cli.tools.UcmatoseCommand;
import io.verbs4j.cli.tools.UdaddyCommand;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;

/** The {@code verbs4j} command. */
@Command(
    name = "verbs4j",
    description = "RDMA verbs for the JVM: look at devices, test a link and measure it.",
    subcommands = {
      DevicesCommand.class,
      DoctorCommand.class,
      SelftestCommand.class,
      QueryCommand.class,
      StatCommand.class,
      PerfCommand.class,
      CollectiveCommand.class,
      AggregatorCommand.class,
      RpingCommand.class,
      UcmatoseCommand.class,
      UdaddyCommand.class,
      RunCommand.class,
      CompletionCommand.class
    },
    scope = ScopeType.INHERIT,
    versionProvider = Main.Version.class,
    sortOptions = false,
    abbreviateSynopsis = true,
    usageHelpWidth = 100,
    footerHeading = "%nExamples:%n",
    footer = {"  verbs4j devices", "  verbs4j perf", "  verbs4j perf --help"})
public final class Main implements Callable<Integer> {
  @Spec CommandSpec spec;

  // Not picocli's standard pair, because rping has a -V of its own.
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @Option(
      names = "--version",
      versionHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show the version.")
  boolean version;

  @Option(
      names = OneLineErrors.VERBOSE,
      scope = ScopeType.INHERIT,
      description = "After a failure, also show why each device was passed over.")
  boolean verbose;

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      String packaged = Main.class.getPackage().getImplementationVersion();
      return new String[] {"verbs4j " + Objects.requireNonNullElse(packaged, "(not packaged)")};
    }
  }

  private Main() {}

  @Override
  public Integer call() {
    spec.commandLine().usage(spec.commandLine().getErr());
    return spec.exitCodeOnInvalidInput();
  }

  /** Runs a command and exits with its status. */
  public static void main(String[] args) throws InterruptedException {
    // Starting picocli would add a fifth of a second to the start of each C program.
    RunOptions ready =
        args.length > 0 && args[0].equals("run")
            ? RunCommand.ready(List.of(args).subList(1, args.length))
            : null;
    System.exit(ready != null ? RunCommand.run(ready) : commandLine().execute(args));
  }

  static CommandLine commandLine() {
    return OneLineErrors.on(new CommandLine(new Main()))
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setOverwrittenOptionsAllowed(true);
  }
}
