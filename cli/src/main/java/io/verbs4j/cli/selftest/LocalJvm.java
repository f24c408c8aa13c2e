package io.verbs4j.cli.selftest;

import io.verbs4j.cli.support.ThisJvm;
import io.verbs4j.conformance.harness.FarHost;
import io.verbs4j.conformance.harness.Peer;
import io.verbs4j.support.Threads;
import java.io.BufferedReader;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** An end in a child process, which lives no longer than this one. */
final class LocalJvm implements EndJvm, AutoCloseable {
  private static final Duration TIME_TO_EXIT = Duration.ofSeconds(2);

  // A crash must leave no file behind, and needs no folder that can be written.
  private static final List<String> CRASH_OPTIONS =
      List.of("-XX:+ErrorFileToStderr", "-XX:-CreateCoredumpOnCrash", "-XX:-UsePerfData");

  // These could choose a second collector, or log among the frames. The properties that they set
  // for verbs4j reach a child on its command line.
  private static final List<String> HIDDEN_OPTIONS = List.of("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS");

  // A child ends when its input does, but not if it is stuck.
  private final Thread hook = new Thread(this::stop, "verbs4j-selftest-exit");
  private @Nullable Child child;
  private boolean stopped;

  LocalJvm() {
    Runtime.getRuntime().addShutdownHook(hook);
  }

  @Override
  public CompletableFuture<byte[]> submit(byte[] job) {
    try {
      Child running = running();
      // A JVM that is stuck may not take its input.
      return CompletableFuture.completedFuture(job)
          .thenComposeAsync(running.host::submit, running.writer)
          .exceptionallyComposeAsync(
              _ -> CompletableFuture.failedFuture(new IOException(running.lastWords())), THREADS);
    } catch (IOException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  @Override
  public synchronized void kill() {
    if (child != null) {
      child.process.toHandle().destroyForcibly();
      // The next JVM may need this one's address.
      child.awaitExit();
      child = null;
    }
  }

  @Override
  public void close() {
    stop();
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException expected) {
      // This JVM is exiting already.
    }
  }

  private synchronized void stop() {
    stopped = true;
    kill();
  }

  private synchronized Child running() throws IOException {
    if (stopped) {
      throw new IOException("was stopped");
    }
    if (child == null) {
      List<String> options = new ArrayList<>(FarHost.JVM_OPTIONS);
      options.addAll(CRASH_OPTIONS);
      ProcessBuilder builder = new ProcessBuilder(ThisJvm.command(options, Peer.class.getName()));
      // The collective command would take this secret as its own, and demand it of a server that
      // does not have it.
      builder.environment().remove(SelftestCommand.SECRET_VARIABLE);
      HIDDEN_OPTIONS.forEach(builder.environment()::remove);
      child = new Child(builder.start());
    }
    return child;
  }

  private static final class Child {
    final Process process;
    final FarHost host;
    final Executor writer =
        Executors.newSingleThreadExecutor(task -> Threads.daemon("verbs4j-selftest-jobs", task));
    private final Thread reader;
    private volatile String crash = "";
    private volatile String lastLine = "";

    Child(Process process) {
      this.process = process;
      host = FarHost.of(process);
      reader = Threads.daemon("verbs4j-selftest-stderr", this::readErrors);
      reader.start();
    }

    boolean awaitExit() {
      return !process
          .onExit()
          .completeOnTimeout(process, TIME_TO_EXIT.toMillis(), TimeUnit.MILLISECONDS)
          .join()
          .isAlive();
    }

    String lastWords() {
      if (!awaitExit()) {
        return "stopped answering";
      }
      Threads.join(reader, TIME_TO_EXIT);
      String said = crash.isEmpty() ? lastLine : crash;
      return "died with status " + process.exitValue() + (said.isEmpty() ? "" : ": " + said);
    }

    /** Of a JVM's crash report it keeps the signal and the frame. The rest has the environment. */
    private void readErrors() {
      try (BufferedReader lines = process.errorReader()) {
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
          if (line.matches("#  (SIG|Internal Error).*|# [CJjVv]  .*")) {
            crash = (crash + " " + line.substring(1).replaceAll(", pid=.*", "").strip()).strip();
          } else if (!line.isBlank() && !line.contains("Picked up ") && !line.startsWith("\t")) {
            lastLine = line;
          }
        }
      } catch (IOException expected) {
        // The process has gone.
      }
    }
  }
}
