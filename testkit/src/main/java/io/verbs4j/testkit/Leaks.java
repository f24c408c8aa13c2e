package io.verbs4j.testkit;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Remembers where each open object was made. Thread-safe. */
final class Leaks {
  private static final int TRACES_SHOWN = 10;

  /** An open object. */
  final class Entry {
    private final Faults host;
    private final String kind;
    private final Throwable creation;

    private Entry(Faults host, String kind) {
      this.host = host;
      this.kind = kind;
      creation = new Throwable("this " + kind + " was never closed");
    }

    void closed() {
      synchronized (open) {
        open.remove(this);
      }
    }
  }

  private final Set<Entry> open = new LinkedHashSet<>();

  Entry opened(Faults host, String kind) {
    Entry entry = new Entry(host, kind);
    synchronized (open) {
      open.add(entry);
    }
    return entry;
  }

  /** Excludes from the leak check all that the host has opened so far, which the testbed closes. */
  void exempt(Faults host) {
    synchronized (open) {
      open.removeIf(entry -> entry.host.equals(host));
    }
  }

  /**
   * Returns a failure that names the objects still open, and forgets them; null if there are none.
   */
  @Nullable AssertionError takeReport() {
    synchronized (open) {
      if (open.isEmpty()) {
        return null;
      }
      AssertionError report =
          new AssertionError(
              "left open: "
                  + open.stream()
                      .collect(
                          Collectors.groupingBy(
                              entry -> entry.kind, TreeMap::new, Collectors.counting())));
      open.stream().limit(TRACES_SHOWN).forEach(entry -> report.addSuppressed(entry.creation));
      open.clear();
      return report;
    }
  }
}
