package io.verbs4j.benchmarks.conductor;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Processes that depend on each other: when one fails or does not answer, all are ended. */
public final class ProcessGroup implements AutoCloseable {
  private static final int QUOTED_LINES = 8;
  private static final int USER_TICKS = 11;
  private static final long TICK_NANOS = 10_000_000;

  private final Duration patience;
  private final List<Process> processes = new CopyOnWriteArrayList<>();
  private final List<String> otherLines = new ArrayList<>();
  private List<ProcessHandle> family = List.of();

  ProcessGroup(Duration patience) {
    this.patience = patience;
  }

  /** Starts a command with these variables added to its environment. */
  @SuppressWarnings("FutureReturnValueIgnored") // The next read of an answer reports the failure.
  public Process start(List<String> command, Map<String, String> variables) throws IOException {
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().putAll(variables);
    Process process = builder.start();
    processes.add(process);
    process
        .onExit()
        .thenRun(() -> {
          if (process.exitValue() != 0) {
            kill();
          }
        });
    return process;
  }

  /** Returns the rest of the process's next line that starts with {@code =}. */
  public String answer(Process process) throws IOException {
    return line(process, "=").substring(1).strip();
  }

  /** Returns the process's next line that starts with this prefix. */
  public String line(Process process, String start) throws IOException {
    CompletableFuture<Boolean> answered = new CompletableFuture<>();
    var _ =
        answered
            .orTimeout(patience.toMillis(), TimeUnit.MILLISECONDS)
            .exceptionally(_ -> {
              kill();
              return false;
            });
    for (String line; (line = process.inputReader().readLine()) != null; ) {
      if (line.startsWith(start)) {
        answered.complete(true);
        return line;
      }
      otherLines.add(line);
    }
    throw failure(answered.complete(false) ? "ended" : "did not answer in time");
  }

  void order(Process process, String line) throws IOException {
    try {
      process.outputWriter().append(line).append('\n').flush();
    } catch (IOException e) {
      throw failure("ended");
    }
  }

  /** Whether any thread runs or waits for a CPU. */
  boolean isBusy() {
    return threadStates().stream().anyMatch(state -> state.contains(") R "));
  }

  /**
   * The CPU time of the JIT compilers' threads. The JVM's own figure leaves a method out until it
   * is compiled.
   */
  long compilerNanos() {
    return threadStates().stream()
        .filter(state -> state.contains(" CompilerThre) "))
        .map(state -> state.substring(state.indexOf(") ") + 2).split(" ", -1))
        .mapToLong(fields -> Long.parseLong(fields[USER_TICKS]) * TICK_NANOS)
        .sum();
  }

  /** The {@code stat} file of every thread. All processes must have started by the first call. */
  private List<String> threadStates() {
    if (family.isEmpty()) {
      family = everyone();
    }
    List<String> states = new ArrayList<>();
    for (ProcessHandle process : family) {
      try (Stream<Path> threads = Files.list(Path.of("/proc/" + process.pid() + "/task"))) {
        for (Path thread : threads.toList()) {
          states.add(Files.readString(thread.resolve("stat")));
        }
      } catch (IOException expected) {
        // A thread has ended since it was listed.
      }
    }
    return states;
  }

  private IOException failure(String what) throws IOException {
    kill();
    for (Process process : processes) {
      otherLines.addAll(process.inputReader().readAllLines());
    }
    // The frames of one end's stack trace would crowd out what the other end said.
    List<String> quoted =
        otherLines.stream().filter(line -> !line.startsWith("\t")).limit(QUOTED_LINES).toList();
    return new IOException("it " + what + ": " + String.join(" / ", quoted));
  }

  private List<ProcessHandle> everyone() {
    return processes.stream()
        .flatMap(process -> Stream.concat(process.descendants(), Stream.of(process.toHandle())))
        .toList();
  }

  /** Kills through the process handles, which leaves the output open for reading. */
  private void kill() {
    everyone().forEach(ProcessHandle::destroyForcibly);
  }

  @Override
  public void close() {
    kill();
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }
}
