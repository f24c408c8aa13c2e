package io.verbs4j.cli.perf;

import io.verbs4j.cli.support.Words;
import java.util.Iterator;
import java.util.stream.Stream;

/** The tests that {@code perf} runs. */
enum Benchmark {
  SEND_LAT(Operation.SEND, true),
  SEND_BW(Operation.SEND, false),
  WRITE_LAT(Operation.WRITE, true),
  WRITE_BW(Operation.WRITE, false),
  READ_LAT(Operation.READ, true),
  READ_BW(Operation.READ, false),
  ATOMIC_LAT(Operation.ATOMIC, true);

  enum Operation {
    SEND,
    WRITE,
    READ,
    ATOMIC
  }

  static final class Labels implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return Stream.of(values()).map(Benchmark::label).iterator();
    }
  }

  private final Operation operation;
  final boolean latency;

  Benchmark(Operation operation, boolean latency) {
    this.operation = operation;
    this.latency = latency;
  }

  /** Whether the server answers each message with one like it. */
  boolean isPingPong() {
    return this == SEND_LAT || this == WRITE_LAT;
  }

  int messagesPerOperation() {
    return isPingPong() ? 2 : 1;
  }

  String label() {
    return Words.of(this).replace('_', '-');
  }

  static Benchmark named(String name) {
    for (Benchmark test : values()) {
      if (test.label().equals(name)) {
        return test;
      }
    }

    throw new IllegalArgumentException(
        "unknown test '" + name + "'; the tests are " + String.join(", ", new Labels()));
  }

  Operation operation() {
    return operation;
  }
}
