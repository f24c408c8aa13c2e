package io.verbs4j.cli.run;

import static io.verbs4j.harness.Prerequisites.needsFile;
import static io.verbs4j.harness.Prerequisites.needsProgram;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.Commands;
import io.verbs4j.cli.Run;
import io.verbs4j.harness.Network;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** A network namespace with loopback alone, in which the command's jar runs C programs. */
final class Host {
  static final Path TARGET = Path.of("target").toAbsolutePath();
  static final Path JAR = TARGET.resolve("verbs4j.jar");
  static final String JAVA = Path.of(System.getProperty("java.home"), "bin", "java").toString();
  static final Path SOURCES = Path.of("src/test/c");

  private static final Path BUILT = TARGET.resolve("c");
  private static final Set<String> COMPILED = new HashSet<>();

  private final Commands commands = new Commands();
  private Network network;

  /** Compiles a program of {@code src/test/c}, once for each set of flags, and returns its path. */
  static synchronized String program(String name, String... flags) throws Exception {
    needsProgram("cc", "gcc");
    needsFile("/usr/include/rdma/rdma_verbs.h", "librdmacm-dev");
    String program =
        Files.createDirectories(BUILT).resolve(name + String.join("", flags)).toString();
    if (COMPILED.add(program)) {
      compile("-shared -x c /dev/null -o " + BUILT.resolve("libbeside.so"));
      compile(
          "%s %s.c cases.c -o %s -Wl,-rpath,%s -libverbs -lrdmacm -pthread"
              .formatted(String.join(" ", flags), name, program, BUILT));
    }
    return program;
  }

  /** The names of the cases that a program has. */
  static List<String> casesOf(String name) throws IOException {
    return Pattern.compile("(?m)^CASE\\((\\w+)\\)")
        .matcher(Files.readString(SOURCES.resolve(name + ".c")))
        .results()
        .map(found -> found.group(1))
        .toList();
  }

  /** {@code verbs4j run}, with the words of a line. */
  Run run(String line) throws IOException {
    return shell("exec verbs4j run " + line);
  }

  /** A line of shell, in which {@code verbs4j} is the jar. */
  Run shell(String line) throws IOException {
    needsProgram("cc", "gcc");
    if (network == null) {
      network = new Network();
    }
    List<String> command = new ArrayList<>(network.prefix());
    command.addAll(
        List.of(
            "sh", "-c", line.replaceAll("\\bverbs4j (?=[a-z])", "\"\\$JAVA\" -jar \"\\$JAR\" ")));
    ProcessBuilder builder = new ProcessBuilder(command);
    builder
        .environment()
        .putAll(
            Map.of(
                "JAVA",
                JAVA,
                "JAR",
                JAR.toString(),
                "XDG_CACHE_HOME",
                TARGET.resolve("cache").toString()));
    return commands.spawn(builder);
  }

  /** Waits until a server has a port, as a TCP socket or as the name of a Unix one. */
  void awaitPort(Run server, int port) throws Exception {
    Pattern held = Pattern.compile("[:/]" + port + "\\s");
    long deadline = System.nanoTime() + Run.PATIENCE.toNanos();
    while (!held.matcher(network.run("ss -Hlnxt")).find()) {
      assertThat(server.process().isAlive() && System.nanoTime() - deadline < 0)
          .as("it listens: %s", server)
          .isTrue();
      Thread.sleep(50);
    }
  }

  void close() throws InterruptedException {
    commands.close();
    if (network != null) {
      network.close();
    }
  }

  private static void compile(String arguments) throws Exception {
    Process compiler =
        new ProcessBuilder("sh", "-c", "cc -O1 -Wall " + arguments)
            .directory(SOURCES.toFile())
            .redirectErrorStream(true)
            .start();
    assertThat(compiler.inputReader().readAllAsString()).isEmpty();
    assertThat(compiler.waitFor()).isZero();
  }
}
