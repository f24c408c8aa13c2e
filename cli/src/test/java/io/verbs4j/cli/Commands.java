package io.verbs4j.cli;

import io.verbs4j.DeviceInfo;
import io.verbs4j.Rdma;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Starts command lines, and ends those that a test leaves running. */
public final class Commands {
  private final List<Run> started = new ArrayList<>();

  /** The providers on which two ends can share a loopback address. */
  public static List<String> providers() {
    return Rdma.providers().stream()
        .flatMap(provider -> provider.devices().stream())
        .map(DeviceInfo::provider)
        .filter(List.of("shm", "iwarp")::contains)
        .distinct()
        .toList();
  }

  /** Runs the words of a line as arguments, on a thread of this JVM. */
  public Run start(String line) {
    return keep(new Run(words(line)));
  }

  /** Runs them in a JVM of their own. */
  public Run spawn(String line) throws IOException {
    return spawn(List.of(), line);
  }

  /** Runs them in a JVM of their own, under another command. */
  public Run spawn(List<String> wrapper, String line) throws IOException {
    List<String> command = new ArrayList<>(wrapper);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("--enable-native-access=ALL-UNNAMED");
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Main.class.getName()));
    command.addAll(words(line));
    return spawn(new ProcessBuilder(command));
  }

  /** Runs any command. */
  public Run spawn(ProcessBuilder builder) throws IOException {
    // The JVM announces these on stderr, where the tests count lines.
    builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"));
    return keep(new Run(builder.start()));
  }

  public void close() throws InterruptedException {
    started.forEach(Run::kill);
    for (Run run : started) {
      run.status();
    }
  }

  private Run keep(Run run) {
    started.add(run);
    return run;
  }

  private static List<String> words(String line) {
    return line.isBlank() ? List.of() : List.of(line.strip().split(" +", -1));
  }
}
