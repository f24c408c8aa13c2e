package io.verbs4j.benchmarks.conductor;

import io.verbs4j.benchmarks.conductor.Contender.Unavailable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * What all rows of a run share: the checkout, the two CPUs, and the C programs, each built once.
 */
public final class BenchContext {
  private final Path root;
  private final Path output;
  private final List<Integer> cpus;
  private final Set<String> built = new HashSet<>();

  /** The CPUs are the client's and the server's. */
  public BenchContext(Path root, Path output, List<Integer> cpus) {
    this.root = root;
    this.output = output.toAbsolutePath();
    this.cpus = cpus;
  }

  /** The top of the checkout. */
  public Path root() {
    return root;
  }

  int cpu(boolean server) {
    return cpus.get(server ? 1 : 0);
  }

  /** The path of a program of {@code src/main/c} that needs no library. */
  public String program(String name) throws IOException, InterruptedException {
    return program(name, "gcc", List.of());
  }

  /** The same, with another compiler or more arguments for it. */
  public String program(String name, String compiler, List<String> more)
      throws IOException, InterruptedException {
    List<String> arguments = new ArrayList<>();
    arguments.addAll(
        List.of(
            "checks/benchmarks/src/main/c/" + name + ".c", "checks/benchmarks/src/main/c/end.c"));
    arguments.addAll(more);
    return build(name, compiler, arguments);
  }

  /** The path of what the compiler makes of these arguments, run at the top of the checkout. */
  public String build(String name, String compiler, List<String> arguments)
      throws IOException, InterruptedException {
    String product = Files.createDirectories(output).resolve(name).toString();
    if (built.contains(name)) {
      return product;
    }
    List<String> command = new ArrayList<>(List.of(compiler, "-O2", "-o", product));
    command.addAll(arguments);
    Process process;
    try {
      process =
          new ProcessBuilder(command).directory(root.toFile()).redirectErrorStream(true).start();
    } catch (IOException e) {
      throw new Unavailable("it needs " + compiler);
    }
    List<String> said = process.inputReader().readAllLines();
    if (process.waitFor() != 0) {
      String errors = String.join(" / ", said.stream().filter(l -> l.contains("error")).toList());
      throw errors.contains(".h: No such file") ? new Unavailable(errors) : new IOException(errors);
    }
    built.add(name);
    return product;
  }
}
