package io.verbs4j.conformance.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The tests that a device fails through a fault of its kernel driver. */
final class KnownDefects {
  /** The key of the report that a listed test has passed. */
  static final String PASSED = "listed but passed";

  /** How the reason starts when a test is skipped because it failed as listed. */
  static final String MET = "known defect ";

  private static final Pattern ENTRY =
      Pattern.compile("(\\S+) +([\\w.]+)(?:\\[([\\d,]+)])? +(.+)\\n +fails with: (.+)");

  static final KnownDefects LISTED = load();

  /**
   * One test's defect.
   *
   * @param cases which cases of a parameterized test it fails, counted from 1; empty for all
   */
  record Entry(String drivers, String test, List<String> cases, String defect, Pattern failure) {
    /** Whether this is the failure that the defect causes. */
    boolean explains(Throwable thrown) {
      return failure.matcher(thrown.toString().replaceAll("\\s+", " ")).find();
    }
  }

  private final List<Entry> entries;

  KnownDefects(String text) {
    String listed = text.replaceAll("(?m)^(#.*|\\s*)\\n", "").strip();
    entries =
        Stream.of(listed.split("\\n(?! )"))
            .filter(entry -> !entry.isEmpty())
            .map(KnownDefects::parse)
            .toList();
  }

  List<Entry> entries() {
    return entries;
  }

  /**
   * The defect that fails a case of a test, named {@code Class.method}, on one of these drivers.
   */
  Optional<Entry> of(String test, int testCase, List<String> drivers) {
    return entries.stream()
        .filter(entry -> entry.test.equals(test))
        .filter(entry -> entry.cases.isEmpty() || entry.cases.contains(String.valueOf(testCase)))
        .filter(entry -> drivers.stream().anyMatch(driver -> driver.matches(entry.drivers)))
        .findFirst();
  }

  private static Entry parse(String text) {
    Matcher fields = ENTRY.matcher(text);
    if (!fields.matches()) {
      throw new IllegalArgumentException(
          "expected drivers, test and defect, and then a line 'fails with:', not: " + text);
    }
    return new Entry(
        fields.group(1),
        fields.group(2),
        fields.group(3) == null ? List.of() : List.of(fields.group(3).split(",", -1)),
        fields.group(4),
        Pattern.compile(fields.group(5)));
  }

  private static KnownDefects load() {
    try (InputStream in = KnownDefects.class.getResourceAsStream("/known-defects.txt")) {
      return new KnownDefects(new String(in.readAllBytes(), UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
