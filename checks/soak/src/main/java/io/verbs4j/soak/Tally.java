package io.verbs4j.soak;

import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Counts what a scenario has seen, by name. Thread-safe. */
final class Tally {
  private final Map<String, Long> counts = new TreeMap<>();

  void count(Object name) {
    add(name, 1);
  }

  synchronized void add(Object name, long amount) {
    counts.merge(name.toString(), amount, Long::sum);
  }

  synchronized long of(Object name) {
    return counts.getOrDefault(name.toString(), 0L);
  }

  @Override
  public synchronized String toString() {
    return counts.entrySet().stream()
        .map(count -> count.getValue() + " " + count.getKey())
        .collect(Collectors.joining(", "));
  }
}
