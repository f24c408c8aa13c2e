package io.verbs4j.linux;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.verbs4j.support.Threads;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/**
 * Observations of this process, mostly through /proc so as not to depend on the code under test.
 */
final class Checks {
  private Checks() {}

  static void assertErrno(int errno, Executable action) {
    assertThatThrownBy(action::execute)
        .isInstanceOfSatisfying(ErrnoException.class, e -> assertThat(e.errno()).isEqualTo(errno));
  }

  /** Takes the best round, since linking and compiling allocate once at unpredictable times. */
  static void assertAllocatesNothing(Executable action) throws Throwable {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long least = Long.MAX_VALUE;
    for (int round = 0; round < 20 && least > 0; round++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      for (int i = 0; i < 2_000; i++) {
        action.execute();
      }
      least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
    }
    assertThat(least).as("bytes allocated").isZero();
  }

  /** Lists sockets, memfds, epoll instances and eventfds; the JVM opens other files as it likes. */
  static List<String> openDescriptors() throws IOException {
    List<String> open = new ArrayList<>();
    try (Stream<Path> links = Files.list(Path.of("/proc/self/fd"))) {
      for (Path link : links.toList()) {
        String target = target(link);
        if (target.matches("(socket|/memfd|anon_inode):.*")) {
          open.add(link.getFileName() + " " + target);
        }
      }
    }
    return open;
  }

  static boolean isCloseOnExec(int fd) throws IOException {
    String flags = field(Path.of("/proc/self/fdinfo/" + fd), "flags:");
    return (Integer.parseInt(flags, 8) & Descriptors.O_CLOEXEC) != 0;
  }

  static String field(Path file, String label) throws IOException {
    return Files.readAllLines(file).stream()
        .filter(line -> line.startsWith(label))
        .map(line -> line.substring(label.length()).strip())
        .findFirst()
        .orElseThrow();
  }

  static <T> Future<T> inBackground(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Thread.ofPlatform().daemon().start(task);
    return task;
  }

  /** Runs a class in a new JVM and returns its standard output. */
  static String runJava(Class<?> main, String... options) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of(options));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    Process process = new ProcessBuilder(command).start();
    try {
      assertThat(process.waitFor(50, SECONDS)).isTrue();
      assertThat(process.exitValue())
          .as(new String(process.getErrorStream().readAllBytes(), UTF_8))
          .isZero();
      return new String(process.getInputStream().readAllBytes(), UTF_8).strip();
    } finally {
      process.destroyForcibly();
    }
  }

  private static String target(Path link) throws IOException {
    try {
      return Files.readSymbolicLink(link).toString();
    } catch (NoSuchFileException closedMeanwhile) {
      return "";
    }
  }

  /** The process's fence, or null if it is not ready once its registration has ended. */
  static Runnable awaitFence() {
    ProcessFence.INSTANCE.isReady();
    Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().equals("verbs4j-fence"))
        .forEach(thread -> Threads.join(thread, Duration.ofSeconds(30)));
    return ProcessFence.INSTANCE.isReady() ? ProcessFence.INSTANCE::run : null;
  }
}
