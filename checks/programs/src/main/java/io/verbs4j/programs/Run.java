package io.verbs4j.programs;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.nio.file.Files;
import java.nio.file.Path;

/** Runs one end of a {@link Service}, for the lab. */
final class Run {
  private static final int BYTES = 100_000;

  private Run() {}

  /**
   * {@code serve NAME HOST FOLDER SECONDS} prints the port, and ends when the folder has a file
   * named stop. {@code use NAME HOST PORT SECONDS} checks messages for that long.
   */
  @SuppressWarnings("SystemOut")
  static void main(String[] args) throws Exception {
    Service service = Service.named(args[1]);
    long nanos = SECONDS.toNanos(Integer.parseInt(args[4]));
    if (args[0].equals("serve")) {
      Path folder = Files.createDirectories(Path.of(args[3]));
      System.out.println(service.serve(args[2], folder));
      for (long start = System.nanoTime();
          System.nanoTime() - start < nanos && !Files.exists(folder.resolve("stop")); ) {
        Thread.sleep(200);
      }
    } else {
      Service.Client client = service.connect(args[2], Integer.parseInt(args[3]), Path.of(""));
      for (long start = System.nanoTime(); System.nanoTime() - start < nanos; ) {
        client.check(BYTES);
        Thread.sleep(20);
      }
    }
    System.exit(0);
  }
}
