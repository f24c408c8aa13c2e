package io.verbs4j.benchmarks.ends;

import io.verbs4j.DeviceOptions;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;

/** What the conductor tells an end, in environment variables that start with {@code BENCH_}. */
final class Setup {
  static final Duration TIMEOUT = Duration.ofSeconds(60);
  static final boolean CLIENT = !flag("SERVER");

  /** The largest message that an order will name. */
  static final int SIZE = number("SIZE");

  private Setup() {}

  /** Empty if it is not set. */
  static String text(String name) {
    return Objects.requireNonNullElse(System.getenv("BENCH_".concat(name)), "");
  }

  static int number(String name) {
    return text(name).isEmpty() ? 0 : Integer.parseInt(text(name));
  }

  static boolean flag(String name) {
    return number(name) != 0;
  }

  /** The server's address. At the server its port is 0. */
  static InetSocketAddress address() {
    return new InetSocketAddress(text("HOST"), number("PORT"));
  }

  static DeviceOptions devices() {
    return DeviceOptions.DEFAULT.withProviders(text("PROVIDER"));
  }

  /** Prints a line for the conductor, which skips all others. */
  static void answer(Object words) {
    System.out.println("= ".concat(words.toString()));
  }
}
