package io.verbs4j.cli.support;

import io.verbs4j.support.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/** Reports bad input and failures in one line, with no stack trace. */
public final class OneLineErrors {
  /** The flag that adds the details of a failure to its line. */
  public static final String VERBOSE = "--verbose";

  private OneLineErrors() {}

  /** Returns the command line, which now reports so. */
  public static CommandLine on(CommandLine command) {
    return command
        .setParameterExceptionHandler(OneLineErrors::reportBadInput)
        .setExecutionExceptionHandler(OneLineErrors::reportFailure);
  }

  /** Prints a message after the command's name. It may quote a peer, so it is escaped. */
  public static void print(CommandLine command, @Nullable String message) {
    String name = command.getCommandSpec().qualifiedName();
    command.getErr().println(name + ": " + Text.escaped(String.valueOf(message)));
  }

  /** Prints the message of a failure, and with {@link #VERBOSE} its details. */
  public static void report(CommandLine command, Throwable failure) {
    print(command, failure.getMessage());
    printDetails(command, failure);
  }

  private static void printDetails(CommandLine command, Throwable failure) {
    OptionSpec verbose = command.getCommandSpec().findOption(VERBOSE);
    if (verbose == null || !verbose.<Boolean>getValue()) {
      return;
    }
    for (Throwable next = failure; next != null; next = next.getCause()) {
      for (Throwable detail : next.getSuppressed()) {
        command.getErr().println("  " + Text.escaped(String.valueOf(detail.getMessage())));
      }
    }
  }

  private static int reportBadInput(ParameterException problem, String[] args) {
    CommandLine command = problem.getCommandLine();
    String name = command.getCommandSpec().qualifiedName();
    String message = problem.getMessage();
    if (problem instanceof UnmatchedArgumentException unmatched && !unmatched.isUnknownOption()) {
      List<String> words = unmatched.getUnmatched();
      String kind = command.getSubcommands().isEmpty() ? "Unexpected argument" : "Unknown command";
      message = words.isEmpty() ? message : kind + " '" + words.getFirst() + "'";
    }
    print(command, message + " (see " + name + " --help)");
    return command.getCommandSpec().exitCodeOnInvalidInput();
  }

  private static int reportFailure(Exception failure, CommandLine command, ParseResult parsed) {
    PrintWriter err = command.getErr();
    boolean explainsItself =
        failure instanceof CommandFailure
            || failure instanceof IOException
            || failure instanceof IllegalArgumentException;
    String message =
        explainsItself ? failure.getMessage() : failure + " (set VERBS4J_TRACE=1 to see where)";
    print(command, message);
    printDetails(command, failure);
    if (System.getenv("VERBS4J_TRACE") != null) {
      failure.printStackTrace(err);
      err.flush();
    }
    return command.getCommandSpec().exitCodeOnExecutionException();
  }
}
