package io.verbs4j.benchmarks;

import io.aeron.AeronVersion;
import io.verbs4j.benchmarks.rows.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The hardware and the versions that figures were taken with. */
final class Machine {
  private static final Duration PATIENCE = Duration.ofSeconds(10);
  private static final Pattern MODEL = Pattern.compile("model name\\s*: (.*)");
  private static final Pattern VERSION = Pattern.compile("([0-9]+\\.[0-9]+\\.[0-9]+)");

  private Machine() {}

  static String describe() throws IOException, InterruptedException {
    return "%s with %s CPUs; Linux %s, JDK %s, UCX %s, Aeron %s, Open MPI %s."
        .formatted(
            find(MODEL, Files.readString(Path.of("/proc/cpuinfo")), System.getProperty("os.arch")),
            Runtime.getRuntime().availableProcessors(),
            System.getProperty("os.version"),
            System.getProperty("java.version"),
            version(Programs.ucxHome() + "/bin/ucx_info", "-v"),
            AeronVersion.VERSION,
            version("mpirun", "--version"));
  }

  private static String version(String... command) throws InterruptedException {
    try {
      Process process = new ProcessBuilder(command).start();
      if (!process.waitFor(PATIENCE)) {
        process.destroyForcibly();
      }
      return find(VERSION, process.inputReader().readAllAsString(), "of unknown version");
    } catch (IOException e) {
      return "not found";
    }
  }

  private static String find(Pattern pattern, String text, String otherwise) {
    Matcher match = pattern.matcher(text);
    return match.find() ? match.group(1) : otherwise;
  }
}
