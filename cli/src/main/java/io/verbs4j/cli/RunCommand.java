package io.verbs4j.cli;

import io.verbs4j.c.bridge.RunOptions;
import io.verbs4j.c.launch.Exec;
import io.verbs4j.c.launch.Preload;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.OneLineErrors;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Linux;
import io.verbs4j.support.ProviderNames;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Reads its flags by name, since they reach the program's processes as text. */
@Command(
    name = "run",
    description =
        "Run an unchanged C program on shm0, iwarp0 and roce0, through libibverbs and librdmacm.",
    customSynopsis = "verbs4j run [OPTIONS] -- PROGRAM [ARGUMENT...]",
    modelTransformer = RunCommand.ProgramEndsFlags.class,
    footer = {
      "  verbs4j run -- ibv_devinfo",
      "  verbs4j run --provider roce -- ctest",
      "  verbs4j run --strict --loss 1%% --explain -- ./my-test"
    })
final class RunCommand implements Callable<Integer> {
  // As a shell has them.
  private static final int NOT_EXECUTABLE = 126;
  private static final int NOT_FOUND = 127;

  static final class ProgramEndsFlags implements IModelTransformer {
    @Override
    public CommandSpec transform(CommandSpec command) {
      command.parser().stopAtPositional(true);
      return command;
    }
  }

  @Spec CommandSpec spec;

  @Parameters(paramLabel = "PROGRAM", hidden = true)
  List<String> program = List.of();

  @Option(
      names = "--provider",
      paramLabel = "NAME",
      description = "Show only these of shm, iwarp and roce, in this order.")
  List<String> providers = List.of();

  @Option(
      names = "--set",
      paramLabel = "NAME=VALUE",
      description = "A device's setting, such as roce.address=192.0.2.1.")
  Map<String, String> settings = Map.of();

  @Option(
      names = "--export",
      paramLabel = "FOLDER",
      description =
          "Put the library and the jar there. With no program, print the environment for a shell.")
  @Nullable Path export;

  @Option(
      names = "--explain",
      description = "Say on standard error why each call or connection fails.")
  boolean explain;

  @Option(names = "--strict", description = "Forgive as little as the least forgiving NIC.")
  boolean strict;

  @Option(
      names = "--loss",
      paramLabel = "P",
      description = "Lose this share of messages, such as 0.01 or 1%%.")
  String loss;

  @Option(
      names = "--delay",
      paramLabel = "P",
      description = "Hold this share of requests for a random time.")
  String delay;

  @Option(
      names = "--longest-delay",
      paramLabel = "TIME",
      description = "The longest such time (default: 10ms).")
  String longestDelay;

  @Option(names = "--fail", paramLabel = "P", description = "Fail this share of requests.")
  String fail;

  @Option(names = "--fail-first", description = "Fail each process's first request.")
  boolean failFirst;

  @Option(
      names = "--status",
      paramLabel = "STATUS",
      description = "What those fail with (default: RETRY_EXC_ERR).")
  String status;

  @Option(
      names = "--cut",
      paramLabel = "P",
      description = "Cut the connection of this share of requests.")
  String cut;

  @Option(
      names = "--cut-after",
      paramLabel = "TIME",
      description = "Cut all connections, this long after a process opens its first device.")
  String cutAfter;

  @Option(
      names = "--port-down-after",
      paramLabel = "TIME",
      description = "Take the ports down then.")
  String portDownAfter;

  @Option(names = "--port-up-after", paramLabel = "TIME", description = "Bring them up again then.")
  String portUpAfter;

  @Option(names = "--remove-after", paramLabel = "TIME", description = "Remove the devices then.")
  String removeAfter;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Decides which requests are struck (default: 1).")
  String seed;

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (program.isEmpty() && export == null) {
      throw new ParameterException(
          spec.commandLine(), "Name a program to run, or a folder to --export to");
    }
    RunOptions options = options();
    String problem = Linux.unavailableReason();
    if (problem != null) {
      throw new CommandFailure("cannot run a program: " + problem);
    }
    Map<String, String> environment =
        (export == null ? Preload.cached() : Preload.exported(export)).environment(options);
    if (program.isEmpty()) {
      PrintWriter out = spec.commandLine().getOut();
      environment.forEach((name, value) ->
          out.println("export " + name + "='" + value.replace("'", "'\\''") + "'"));
      out.flush();
      return 0;
    }
    try {
      Exec.replaceThisProcess(program, environment);
      throw new AssertionError("exec returned");
    } catch (ErrnoException e) {
      OneLineErrors.print(
          spec.commandLine(), program.getFirst() + ": " + Errno.describe(e.errno()));
      return e.errno() == Errno.ENOENT ? NOT_FOUND : NOT_EXECUTABLE;
    }
  }

  private RunOptions options() {
    Map<String, String> given = new LinkedHashMap<>();
    for (String property : System.getProperties().stringPropertyNames()) {
      if (property.startsWith("verbs4j.")) {
        given.put(property.substring("verbs4j.".length()), System.getProperty(property));
      }
    }
    settings.forEach((name, value) ->
        given.put(
            name.strip().startsWith("verbs4j.")
                ? name.strip().substring("verbs4j.".length())
                : name,
            value));
    for (OptionSpec flag : spec.commandLine().getParseResult().matchedOptions()) {
      Object value = flag.getValue();
      if (value instanceof String || value instanceof Boolean) {
        given.put(flag.longestName().substring("--".length()), value.toString());
      }
    }
    given.put(
        "provider",
        String.join(
            ",",
            providers.isEmpty()
                ? ProviderNames.preset()
                : ProviderNames.parse(String.join(",", providers))));
    RunOptions options = new RunOptions(given);
    try {
      options.check();
    } catch (IllegalArgumentException e) {
      throw new ParameterException(spec.commandLine(), e.getMessage(), e);
    }
    return options;
  }
}
