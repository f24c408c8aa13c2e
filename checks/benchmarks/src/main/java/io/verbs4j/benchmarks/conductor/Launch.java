package io.verbs4j.benchmarks.conductor;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The processes and scratch files of one launch. Closing it ends and removes them. */
public final class Launch implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofSeconds(60);
  private static final int LONG_PATH_MICROS_EACH_WAY = 2500;

  private final BenchContext context;
  private final Path scratch = Files.createTempDirectory(Path.of("/dev/shm"), "verbs4j-bench");
  private final List<ProcessGroup> groups = new ArrayList<>();
  private List<String> longPath = List.of();

  /** Starts nothing yet. */
  public Launch(BenchContext context) throws IOException {
    this.context = context;
  }

  /** The CPUs and the compiler. */
  public BenchContext context() {
    return context;
  }

  /** A group of processes that each answer within seconds. */
  public ProcessGroup newCrew() {
    return newCrew(PATIENCE);
  }

  /** A group of processes that has this long for each answer. */
  public ProcessGroup newCrew(Duration patience) {
    groups.add(new ProcessGroup(patience));
    return groups.getLast();
  }

  Path newFolder() throws IOException {
    return Files.createTempDirectory(scratch, "");
  }

  /** The files of two network namespaces with a round trip of 5 ms between them. */
  List<String> longPath() throws IOException, InterruptedException {
    if (longPath.isEmpty()) {
      ProcessGroup relay = newCrew();
      List<String> command = List.of(context.program("long_path"), "" + LONG_PATH_MICROS_EACH_WAY);
      longPath = List.of(relay.answer(relay.start(command, Map.of())).split(" ", -1));
    }
    return longPath;
  }

  @Override
  public void close() throws IOException {
    groups.reversed().forEach(ProcessGroup::close);
    try (Stream<Path> files = Files.walk(scratch)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    }
  }
}
