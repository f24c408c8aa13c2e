package io.verbs4j.benchmarks.ends;

import io.verbs4j.cli.timing.CpuPin;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Runs a process's workers on the conductor's orders, and sleeps between them.
 *
 * <p>Every answer is a line that starts with {@code =}. A server first answers with its port. Each
 * end then answers that it is ready, with any remark for the report. An order is a line {@code WORK
 * SIZE LEAD COUNT}: do {@code LEAD} operations untimed, and then {@code COUNT}. The answer to
 * {@code ECHO} and {@code STREAM} is the nanoseconds taken, divided by the number of workers. The
 * client's answer to {@code EACH} is the nanoseconds of each round trip.
 */
final class Host {
  private interface Job {
    void run(int worker) throws Exception;
  }

  private final List<? extends Worker> workers;
  private final List<ExecutorService> threads = new ArrayList<>();

  private Host(List<? extends Worker> workers) {
    this.workers = workers;
    for (int i = 1; i < workers.size(); i++) {
      threads.add(Executors.newSingleThreadExecutor(Thread.ofPlatform().daemon().factory()));
    }
  }

  static void serve(Worker worker) throws Exception {
    serve(List.of(worker), "");
  }

  /** The first worker runs on the calling thread. The process ends with standard input. */
  static void serve(List<? extends Worker> workers, String remark) throws Exception {
    Host host = new Host(workers);
    if (!Setup.text("PIN").isEmpty()) {
      host.onAll(worker -> CpuPin.to(Setup.number(worker == 0 ? "PIN" : "OTHER_CPU")));
    }
    Setup.answer(remark);
    var orders = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
    for (String order = orders.readLine(); order != null; order = orders.readLine()) {
      String[] words = order.split(" ", -1);
      int size = Integer.parseInt(words[1]);
      int lead = Integer.parseInt(words[2]);
      int count = Integer.parseInt(words[3]);
      Setup.answer(
          words[0].equals("EACH")
              ? host.timeEach(size, lead, count)
              : host.time(words[0].equals("STREAM"), size, lead, count));
    }
    Runtime.getRuntime().halt(0);
  }

  private long time(boolean stream, int size, int lead, int count) throws Exception {
    run(stream, size, lead);
    long start = System.nanoTime();
    run(stream, size, count);
    return (System.nanoTime() - start) / workers.size();
  }

  private void run(boolean stream, int size, int count) throws Exception {
    onAll(number -> {
      if (stream) {
        workers.get(number).stream(size, count);
      } else {
        echo(workers.get(number), size, count);
      }
    });
  }

  private static void echo(Worker worker, int size, int count) throws Exception {
    for (int i = 0; i < count; i++) {
      worker.roundTrip(size);
    }
  }

  private CharSequence timeEach(int size, int lead, int count) throws Exception {
    long[][] clocks = new long[workers.size()][count + 1];
    run(false, size, lead);
    onAll(number -> readClockAfterEach(workers.get(number), size, clocks[number]));
    StringBuilder answer = new StringBuilder();
    for (long[] clock : clocks) {
      for (int i = 0; Setup.CLIENT && i < count; i++) {
        answer.append(clock[i + 1] - clock[i]).append(' ');
      }
    }
    return answer;
  }

  private static void readClockAfterEach(Worker worker, int size, long[] clock) throws Exception {
    for (int i = 0; i < clock.length; i++) {
      worker.roundTrip(size);
      clock[i] = System.nanoTime();
    }
  }

  private void onAll(Job job) throws Exception {
    List<Future<Integer>> others = new ArrayList<>();
    for (ExecutorService thread : threads) {
      int number = others.size() + 1;
      Callable<Integer> task =
          () -> {
            job.run(number);
            return number;
          };
      others.add(thread.submit(task));
    }
    job.run(0);
    for (Future<Integer> other : others) {
      other.get();
    }
  }
}
