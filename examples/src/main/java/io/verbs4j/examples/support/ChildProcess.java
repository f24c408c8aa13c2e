package io.verbs4j.examples.support;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** A program in a JVM of its own, with this one's class path and {@code verbs4j.*} properties. */
public final class ChildProcess implements AutoCloseable {
  private static final long PATIENCE_SECONDS = 60;
  private static final String PARENT = "example.parent";

  private final String name;
  private final Process process;
  private final BlockingQueue<Optional<String>> lines = new LinkedBlockingQueue<>();

  /** Starts the class's {@code main}. Its standard error is this process's. */
  public ChildProcess(Class<?> program, String... arguments) throws IOException {
    name = program.getSimpleName();
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("--enable-native-access=ALL-UNNAMED");
    command.add("-D" + PARENT + "=" + ProcessHandle.current().pid());
    for (String property : System.getProperties().stringPropertyNames()) {
      if (property.startsWith("verbs4j.")) {
        command.add("-D" + property + "=" + System.getProperty(property));
      }
    }
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Launcher.class.getName()));
    command.add(program.getName());
    command.addAll(List.of(arguments));
    process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    Thread.ofPlatform().daemon().name(name + "-output").start(this::collectOutput);
  }

  /** The next line that it prints, such as the port that it listens on. */
  public String readLine() throws IOException, InterruptedException {
    Optional<String> line = lines.poll(PATIENCE_SECONDS, SECONDS);
    if (line == null) {
      throw new IOException(name + " printed nothing for " + PATIENCE_SECONDS + " s");
    }
    return line.orElseThrow(() -> new IOException(name + " ended before it printed a line"));
  }

  /** Waits for it to exit with status 0, and returns the lines that have not been read. */
  public List<String> awaitSuccess() throws IOException, InterruptedException {
    if (!process.waitFor(PATIENCE_SECONDS, SECONDS)) {
      throw new IOException(name + " did not end within " + PATIENCE_SECONDS + " s");
    }
    List<String> rest = new ArrayList<>();
    Optional<String> line;
    while ((line = lines.poll(PATIENCE_SECONDS, SECONDS)) != null && line.isPresent()) {
      rest.add(line.get());
    }
    if (process.exitValue() != 0) {
      throw new IOException(name + " exited with " + process.exitValue() + " after " + rest);
    }
    return rest;
  }

  /** Whether it still runs. */
  public boolean isAlive() {
    return process.isAlive();
  }

  /** Closes its standard input, as a signal that it can wait for. */
  public void endInput() throws IOException {
    process.getOutputStream().close();
  }

  /** Kills it, if it still runs. */
  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }

  private void collectOutput() {
    try {
      process.inputReader().lines().forEach(line -> lines.add(Optional.of(line)));
    } catch (UncheckedIOException expected) {
      // Killing the process closes the stream.
    } finally {
      lines.add(Optional.empty());
    }
  }

  /** Runs the program in the child, which then outlives neither its failure nor its parent. */
  static final class Launcher {
    private Launcher() {}

    @SuppressWarnings("FutureReturnValueIgnored")
    public static void main(String[] args) throws ReflectiveOperationException {
      ProcessHandle.of(Long.getLong(PARENT))
          .ifPresentOrElse(
              parent -> parent.onExit().thenRun(() -> Runtime.getRuntime().halt(1)),
              () -> Runtime.getRuntime().halt(1));
      Object arguments = Arrays.copyOfRange(args, 1, args.length);
      try {
        Class.forName(args[0]).getMethod("main", String[].class).invoke(null, arguments);
      } catch (InvocationTargetException e) {
        System.getLogger(args[0]).log(System.Logger.Level.ERROR, "failed", e.getCause());
        System.exit(1);
      }
    }
  }
}
