package io.verbs4j.harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Freezes and thaws processes that a test has started. It needs Linux. */
public final class Processes {
  private static final Duration TIME_TO_STOP = Duration.ofSeconds(30);

  private Processes() {}

  /**
   * Stops a process, and returns once none of its threads runs. The signal alone is not enough:
   * until the one thread that takes it gets a CPU, the others go on answering their peers.
   */
  public static void freeze(long pid) throws IOException, InterruptedException {
    signal("STOP", pid);
    long deadline = System.nanoTime() + TIME_TO_STOP.toNanos();
    while (threadsOf(pid).stream().anyMatch(Processes::isRunning)) {
      if (System.nanoTime() - deadline > 0) {
        throw new IOException("process " + pid + " did not stop in " + TIME_TO_STOP);
      }
      Thread.sleep(1);
    }
  }

  /** Lets a frozen process go on. */
  public static void thaw(long pid) throws IOException, InterruptedException {
    signal("CONT", pid);
  }

  private static void signal(String name, long pid) throws IOException, InterruptedException {
    String command = "kill -" + name + " " + pid;
    if (new ProcessBuilder("sh", "-c", command).start().waitFor() != 0) {
      throw new IOException(command + " failed");
    }
  }

  private static List<Path> threadsOf(long pid) throws IOException {
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + pid + "/task"))) {
      return threads.toList();
    }
  }

  private static boolean isRunning(Path thread) {
    try {
      return !Files.readString(thread.resolve("status")).contains("T (stopped)");
    } catch (IOException threadEnded) {
      return false;
    }
  }
}
