package io.verbs4j.cli.selftest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.verbs4j.cli.support.Words;
import io.verbs4j.conformance.harness.Checks.Verdict;
import io.verbs4j.support.Text;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** Prints the report: as text while the checks run, or as one JSON object at the end. */
final class Report {
  private static final String INDENT = " ".repeat(17);
  private static final String ONE_LINE = "(\\S.{0,82})(?: |$)";

  private final PrintWriter out;
  private final boolean json;
  private final Redactor redactor = new Redactor();
  private final long startTime = System.nanoTime();
  private final ObjectNode document = JsonNodeFactory.instance.objectNode();
  private final ArrayNode hosts = document.putArray("hosts");
  private final ArrayNode checks = document.putArray("checks");
  private final ArrayNode speed = document.putArray("speed");
  private final List<Result> results = new ArrayList<>();

  Report(PrintWriter out, boolean json) {
    this.out = out;
    this.json = json;
  }

  /** Keeps each key out of the messages that follow, and shows its value in its place. */
  void hide(Map<String, String> words) {
    redactor.hide(words);
  }

  void host(String role, Map<String, Object> facts) {
    ObjectNode host = hosts.addObject().put("role", role);
    print("verbs4j selftest, " + role);
    facts.forEach((key, value) -> {
      // Versions look like addresses, so only free text is redacted.
      Object fact = key.equals("note") ? redactor.clean(value.toString()) : value;
      host.putPOJO(key, fact);
      String lines = Text.escaped(words(fact)).replaceAll(ONE_LINE, "$1\n" + INDENT);
      print("  %-14s %s".formatted(Text.escaped(key), lines.stripTrailing()));
    });
    print("");
  }

  void add(Result result) {
    results.add(result);
    String detail = redactor.clean(result.detail());
    checks
        .addObject()
        .put("name", result.name())
        .put("result", Words.of(result.verdict()))
        .put("milliseconds", result.time().toMillis())
        .put("detail", detail);
    print(
        String.format(
            Locale.ROOT,
            "%-12s %6d ms  %s%s",
            result.verdict() == Verdict.FAILED ? "FAILED" : label(result.verdict()),
            result.time().toMillis(),
            Text.escaped(result.name()),
            detail.isEmpty() ? "" : ": " + detail));
  }

  void speed(List<JsonNode> figures) {
    speed.addAll(figures);
    print("");
    for (JsonNode row : figures) {
      String figure =
          row.has("p50_us")
              ? String.format(
                  Locale.ROOT,
                  "%.2f us median, %.2f us p99",
                  row.path("p50_us").asDouble(),
                  row.path("p99_us").asDouble())
              : String.format(
                  Locale.ROOT, "%,.1f MB/s", row.path("bytes_per_second").asDouble() / 1e6);
      String test = Text.escaped(row.path("test").asText());
      print("  %-8s %6s B  %s".formatted(test, row.path("size").asLong(), figure));
    }
  }

  /**
   * Prints the totals, and returns whether the device passed.
   *
   * @param tested the devices, if any could be opened
   * @param notRun how many checks the loss of the server left out
   */
  boolean finish(List<Target> tested, int notRun) {
    // Opening the device is a check too, and shows nothing by itself.
    boolean unchecked = count(Verdict.FAILED) == 0 && count(Verdict.PASSED) <= 1;
    boolean passed = count(Verdict.FAILED) == 0 && !unchecked;
    double seconds = Math.round((System.nanoTime() - startTime) / 1e8) / 10.0;
    ObjectNode totals = document.put("passed", passed).put("seconds", seconds).putObject("totals");
    List<String> counts = new ArrayList<>();
    for (Verdict verdict : Verdict.values()) {
      totals.put(Words.of(verdict), count(verdict));
      counts.add(count(verdict) + " " + label(verdict));
    }
    totals.put("not_run", notRun);
    if (notRun > 0) {
      counts.add(notRun + " not run since the server was lost");
    }
    String devices = tested.stream().map(Target::title).collect(Collectors.joining(" and "));
    print("");
    print(
        (passed ? "PASSED" : "FAILED")
            + (tested.isEmpty() ? "" : " on " + Text.escaped(devices))
            + (unchecked ? ": nothing was checked; " : ": ")
            + String.join(", ", counts)
            + ", in "
            + seconds
            + " s");
    if (json) {
      out.println(asciiOnly(document.toPrettyString()));
    }
    return passed;
  }

  private long count(Verdict verdict) {
    return results.stream().filter(result -> result.verdict() == verdict).count();
  }

  private void print(String line) {
    if (!json) {
      out.println(line);
    }
  }

  private static String label(Verdict verdict) {
    return Words.of(verdict).replace('_', ' ');
  }

  private static String words(Object fact) {
    return switch (fact) {
      case List<?> list -> list.stream().map(String::valueOf).collect(Collectors.joining(" "));
      case Map<?, ?> map -> words(List.copyOf(map.entrySet()));
      default -> fact.toString();
    };
  }

  /** JSON leaves some characters that steer a terminal as they are. */
  private static String asciiOnly(String text) {
    StringBuilder ascii = new StringBuilder();
    text.chars()
        .forEach(next ->
            ascii.append(next < 127 ? Character.toString(next) : "\\u%04x".formatted(next)));
    return ascii.toString();
  }
}
