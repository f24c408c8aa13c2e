package io.verbs4j.soak;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A {@link Worker} or a {@link DeliveryWorker}, which must neither fail nor end before it is told
 * to.
 */
final class WorkerProcess {
  interface Spell {
    void pass() throws IOException, InterruptedException;
  }

  private final String role;
  private final Process process;
  private final Writer commands;
  private final Tally seen;
  private final Thread reader;
  private final AtomicInteger failures = new AtomicInteger();
  private final Map<String, String> reports = new ConcurrentHashMap<>();
  private volatile boolean started;
  private volatile int port = -1;
  private volatile boolean mayEnd;

  /** The prefix goes in front of the {@code java} command. */
  WorkerProcess(String role, Trial trial, Tally seen, String... prefix)
      throws IOException, InterruptedException {
    this(role, workerCommand(role, trial, prefix), seen);
  }

  WorkerProcess(String role, List<String> command, Tally seen)
      throws IOException, InterruptedException {
    this.role = role;
    this.seen = seen;
    process = new ProcessBuilder(command).redirectErrorStream(true).start();
    commands = process.outputWriter();
    reader = Thread.ofPlatform().daemon().name(role + "-output").start(this::read);
    Watchdog.await("starting the " + role, () -> started);
  }

  private static List<String> workerCommand(String role, Trial trial, String... prefix) {
    List<String> command = new ArrayList<>(List.of(prefix));
    command.addAll(Programs.java(Worker.class, "-Xmx128m"));
    command.addAll(
        List.of(
            role,
            trial.provider(),
            trial.device(),
            "" + trial.random().nextLong(),
            "" + Watchdog.slowdown()));
    return command;
  }

  void tell(String command) throws IOException {
    commands.append(command + "\n").flush();
  }

  /** Waits for a delivery worker's next report on a subject, and returns its text. */
  String awaitReport(String subject, Duration limit) throws InterruptedException {
    try (var _ = Watchdog.expect("the " + role + "'s report " + subject, limit)) {
      while (true) {
        String report = reports.remove(subject);
        if (report != null) {
          return report;
        }
        Thread.sleep(1);
      }
    }
  }

  String pid() {
    return Long.toString(process.pid());
  }

  /** Gives it an address, and once it is at work returns the port that it listens on. */
  int use(InetAddress address, int portToUse) throws IOException, InterruptedException {
    tell(address.getHostAddress() + " " + portToUse);
    Watchdog.await("opening the " + role + "'s device", () -> port >= 0);
    return port;
  }

  /** How many of a client's sessions and attempts to connect have failed. */
  int failures() {
    return failures.get();
  }

  /** Waits for more failures than that, from a client whose server cannot answer. */
  void awaitFailureAfter(int earlier) throws InterruptedException {
    try (var _ =
        Watchdog.expect("giving up on a silent server", Watchdog.scaled(Worker.LONG_SILENCE))) {
      while (failures() == earlier) {
        Thread.sleep(1);
      }
    }
  }

  void pause(Spell spell) throws IOException, InterruptedException {
    Programs.run("sh", "-c", "kill -STOP " + pid());
    try {
      spell.pass();
    } finally {
      Programs.run("sh", "-c", "kill -CONT " + pid());
    }
  }

  void kill() throws IOException, InterruptedException {
    mayEnd = true;
    // Unlike the process, its handle leaves the output to be read.
    process.toHandle().destroyForcibly();
    awaitExit(128 + 9);
    commands.close();
  }

  void finish() throws IOException, InterruptedException {
    mayEnd = true;
    commands.close();
    awaitExit(0);
  }

  private void awaitExit(int expected) throws InterruptedException {
    try (var _ =
        Watchdog.expect("ending the " + role, Watchdog.scaled(Watchdog.PATIENCE.multipliedBy(4)))) {
      reader.join();
      Verdict.require(
          process.waitFor() == expected,
          "the " + role + " ended with the wrong status",
          process.exitValue());
    }
  }

  private void read() {
    try (BufferedReader lines = process.inputReader()) {
      lines.lines().forEach(this::take);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Verdict.require(mayEnd, "the " + role + " ended by itself");
  }

  private void take(String line) {
    String[] words = line.split(" ", -1);
    switch (words[0]) {
      case "started" -> started = true;
      case Worker.READY -> port = Integer.parseInt(words[1]);
      case DeliveryWorker.REPORT -> reports.put(words[1], line.split(" ", 3)[2]);
      case Worker.SESSION -> {
        seen.count(words[1]);
        failures.addAndGet(words[1].equals(Session.CLEAN) ? 0 : 1);
        seen.add("completions", Long.parseLong(words[2]));
      }
      default -> System.out.println(role + ": " + line);
    }
    Verdict.require(!line.startsWith(Verdict.FAILED), "the " + role + " failed");
  }
}
