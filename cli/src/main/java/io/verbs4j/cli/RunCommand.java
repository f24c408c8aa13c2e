package io.verbs4j.cli;

import io.verbs4j.c.bridge.RunFlag;
import io.verbs4j.c.bridge.RunOptions;
import io.verbs4j.c.launch.Exec;
import io.verbs4j.c.launch.Preload;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.Linux;
import io.verbs4j.support.Text;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Starts a program without picocli, which only shows the help and reports what is wrong. */
@Command(
    name = "run",
    description =
        "Run an unchanged C program on shm0, iwarp0 and roce0, through libibverbs and librdmacm.",
    customSynopsis = "verbs4j run [OPTIONS] -- PROGRAM [ARGUMENT...]",
    modelTransformer = RunCommand.Flags.class,
    footer = {
      "  verbs4j run -- ibv_devinfo",
      "  verbs4j run --provider roce -- ctest",
      "  verbs4j run --strict --loss 0.01 --explain -- ./my-test"
    })
final class RunCommand implements Callable<Integer> {
  // As a shell has them.
  private static final int NOT_EXECUTABLE = 126;
  private static final int NOT_FOUND = 127;

  static final class Flags implements IModelTransformer {
    @Override
    public CommandSpec transform(CommandSpec command) {
      command.parser().stopAtPositional(true).unmatchedOptionsArePositionalParams(true);
      for (RunFlag flag : RunFlag.values()) {
        String label = flag.label();
        OptionSpec.Builder option =
            OptionSpec.builder(flag.toString()).description(flag.description());
        command.addOption(
            (label == null ? option : option.type(String.class).paramLabel(label)).build());
      }
      return command;
    }
  }

  @Spec CommandSpec spec;

  @Parameters(hidden = true)
  List<String> program = List.of();

  /** The options, if the words after {@code run} are ready to be run. */
  static @Nullable RunOptions ready(List<String> words) {
    try {
      return checked(words);
    } catch (IllegalArgumentException _) {
      return null;
    }
  }

  /** Returns an exit status, unless the program has taken this process's place. */
  static int run(RunOptions options) throws InterruptedException {
    try {
      return start(options);
    } catch (IOException | InvalidPathException e) {
      // The JDK's own exceptions have only the file's name as their message.
      return complain(e.getClass() == IOException.class ? e.getMessage() : e.toString(), 1);
    }
  }

  @Override
  public Integer call() throws InterruptedException {
    List<String> words = spec.commandLine().getParseResult().originalArgs();
    try {
      return run(checked(words.subList(words.indexOf("run") + 1, words.size())));
    } catch (IllegalArgumentException e) {
      throw new ParameterException(spec.commandLine(), e.getMessage(), e);
    }
  }

  private static RunOptions checked(List<String> words) {
    RunOptions options = RunOptions.parse(words);
    if (options.program().isEmpty() && options.exportFolder() == null) {
      throw new IllegalArgumentException("Name a program to run, or a folder to --export to");
    }
    options.check();
    return options;
  }

  private static int start(RunOptions options) throws IOException, InterruptedException {
    String problem = Linux.unavailableReason();
    if (problem != null) {
      throw new IOException(problem);
    }
    String folder = options.exportFolder();
    Map<String, String> environment =
        (folder == null ? Preload.cached() : Preload.exported(Path.of(folder)))
            .environment(options);
    if (options.program().isEmpty()) {
      environment.forEach((name, value) ->
          System.out.println("export " + name + "='" + value.replace("'", "'\\''") + "'"));
      return 0;
    }
    int errno = Exec.replaceThisProcess(options.program(), environment);
    return complain(
        options.program().getFirst() + ": " + Errno.describe(errno),
        errno == Errno.ENOENT ? NOT_FOUND : NOT_EXECUTABLE);
  }

  private static int complain(@Nullable String problem, int status) {
    System.err.println("verbs4j run: " + Text.escaped(String.valueOf(problem)));
    return status;
  }
}
