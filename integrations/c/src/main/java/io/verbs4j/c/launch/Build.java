package io.verbs4j.c.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** Makes one file in a scratch folder and renames it into place, so several commands may race. */
final class Build implements AutoCloseable {
  static final String PRODUCT = "product";

  private static final Duration LONGEST = Duration.ofMinutes(5);

  private final Path target;
  private final Path scratch;

  Build(Path target) throws IOException {
    this.target = target;
    scratch = Files.createTempDirectory(Objects.requireNonNull(target.getParent()), "build");
  }

  /** A checksum for the name of a file that must change when these texts do. */
  static String checksum(Collection<String> texts) {
    CRC32C sum = new CRC32C();
    texts.forEach(text -> sum.update(text.getBytes(UTF_8)));
    return Long.toHexString(sum.getValue());
  }

  Path file(String name) {
    return scratch.resolve(name);
  }

  /** Runs a command in the scratch folder, and tells whether it succeeded. */
  boolean run(List<String> command) throws IOException, InterruptedException {
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(scratch.toFile())
            .redirectErrorStream(true)
            .redirectOutput(file("log").toFile());
    // Drop this run's settings, since the product serves every later run.
    builder.environment().keySet().removeIf(name -> name.startsWith("VERBS4J_"));
    Process process = builder.start();
    try {
      return process.waitFor(LONGEST) && process.exitValue() == 0;
    } finally {
      process.destroyForcibly();
    }
  }

  /** What the command has printed. */
  String output() throws IOException {
    return new String(Files.readAllBytes(file("log")), UTF_8);
  }

  void install() throws IOException {
    Files.setPosixFilePermissions(file(PRODUCT), PosixFilePermissions.fromString("rwxr-xr-x"));
    Files.move(file(PRODUCT), target, ATOMIC_MOVE);
  }

  @Override
  public void close() throws IOException {
    try (Stream<Path> left = Files.list(scratch)) {
      for (Path file : left.toList()) {
        Files.delete(file);
      }
    }
    Files.delete(scratch);
  }
}
