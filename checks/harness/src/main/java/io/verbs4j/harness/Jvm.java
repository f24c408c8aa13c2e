package io.verbs4j.harness;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.EOFException;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Another JVM on the tests' class path, which runs the lambdas that it is given, each in a thread
 * of its own. A lambda may capture only what can be serialised. What it throws is thrown here.
 */
public final class Jvm implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(10);

  private final Process process;
  private final Path errors;
  private final ObjectOutputStream orders;
  private final Map<Integer, CompletableFuture<@Nullable Object>> running =
      new ConcurrentHashMap<>();
  private int ordered;

  /** Work with a result. */
  public interface Task<T> extends Serializable {
    T call() throws Exception;
  }

  /** Work without one. */
  public interface Action extends Serializable {
    void run() throws Exception;
  }

  private record Result(int order, @Nullable Object value, @Nullable Throwable thrown)
      implements Serializable {}

  /** Starts one behind a prefix such as {@link Network#prefix}, with these options. */
  public Jvm(List<String> prefix, List<String> options) throws IOException {
    errors = Files.createTempFile("verbs4j-jvm", ".log");
    List<String> command = new ArrayList<>(prefix);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:+DisplayVMOutputToStderr", "-Xlog:disable", "-ea", "-esa"));
    // The same compiler and collector as the tests have.
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(option -> option.startsWith("-XX:"))
        .forEach(command::add);
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.addAll(options);
    command.add(Jvm.class.getName());
    process = new ProcessBuilder(command).redirectError(errors.toFile()).start();
    orders = new ObjectOutputStream(process.getOutputStream());
    Thread.ofPlatform().daemon().start(this::takeResults);
  }

  public long pid() {
    return process.pid();
  }

  /** What it has printed. */
  public String output() throws IOException {
    return Files.readString(errors, StandardCharsets.ISO_8859_1);
  }

  /** Starts a task, and returns what waits for it. */
  @SuppressWarnings("unchecked")
  public synchronized <T> Callable<T> start(Task<T> task) throws IOException {
    CompletableFuture<@Nullable Object> result = new CompletableFuture<>();
    running.put(ordered++, result);
    orders.writeObject(task);
    orders.reset();
    orders.flush();
    return () -> {
      try {
        return (T) result.get(PATIENCE.toSeconds(), SECONDS);
      } catch (ExecutionException e) {
        if (e.getCause() instanceof Exception thrown) {
          throw thrown;
        }
        throw (Error) Objects.requireNonNull(e.getCause());
      }
    };
  }

  public <T> T call(Task<T> task) throws Exception {
    return start(task).call();
  }

  public void run(Action action) throws Exception {
    call(() -> {
      action.run();
      return true;
    });
  }

  /** Lets it exit normally, and returns what it has printed. */
  public String exit() throws IOException, InterruptedException {
    orders.close();
    process.waitFor();
    return output();
  }

  /** Kills it. */
  @Override
  public void close() throws IOException {
    process.destroyForcibly().onExit().join();
    Files.deleteIfExists(errors);
  }

  @SuppressWarnings("BanSerializableRead") // From a process that the test started.
  private void takeResults() {
    try (ObjectInputStream results = new ObjectInputStream(process.getInputStream())) {
      while (true) {
        Result result = (Result) results.readObject();
        CompletableFuture<@Nullable Object> waiting =
            Objects.requireNonNull(running.remove(result.order));
        if (result.thrown == null) {
          waiting.complete(result.value);
        } else {
          waiting.completeExceptionally(result.thrown);
        }
      }
    } catch (IOException | ClassNotFoundException e) {
      String said;
      try {
        said = output();
      } catch (IOException _) {
        said = "";
      }
      for (CompletableFuture<?> waiting : running.values()) {
        waiting.completeExceptionally(new IllegalStateException("the JVM has ended: " + said, e));
      }
    }
  }

  /** The other JVM, which exits at the end of its input. */
  @SuppressWarnings({"BanSerializableRead", "SystemOut"})
  public static void main(String[] args) throws IOException, ClassNotFoundException {
    ObjectOutputStream results = new ObjectOutputStream(System.out);
    System.setOut(System.err);
    try (ObjectInputStream orders = new ObjectInputStream(System.in)) {
      for (int next = 0; ; next++) {
        int order = next;
        Task<?> task = (Task<?>) orders.readObject();
        Thread.ofPlatform().start(() -> perform(order, task, results));
      }
    } catch (EOFException _) {
      System.exit(0);
    }
  }

  private static void perform(int order, Task<?> task, ObjectOutputStream results) {
    Result result;
    try {
      result = new Result(order, task.call(), null);
    } catch (Throwable e) {
      result = new Result(order, null, e);
    }
    synchronized (results) {
      try {
        results.writeObject(result);
        results.reset();
        results.flush();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
