package io.verbs4j.conformance.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectPackage;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.reporting.ReportEntry;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/**
 * Runs the suite without Maven, and writes no file. Each argument selects tests: a rule such as
 * {@code CQ-4}, a group such as {@code CQ}, a class, or {@code Class.method}.
 */
public final class Suite {
  private static final int STACK_LINES = 12;

  private Suite() {}

  public static void main(String[] args) {
    int slowdown = Arrangement.all().getFirst().pace().slowdown();
    SummaryGeneratingListener results = new SummaryGeneratingListener();
    Progress progress = new Progress();
    LauncherFactory.create()
        .execute(
            request(Conformance.TAG, List.of(args))
                .configurationParameter(
                    "junit.jupiter.execution.timeout.default", 60 * slowdown + "s")
                .configurationParameter("jqwik.database", "")
                .configurationParameter("jqwik.reporting.onlyfailures", "true")
                .build(),
            results,
            progress);
    TestExecutionSummary summary = results.getSummary();
    summary.printFailuresTo(new PrintWriter(System.out, true, UTF_8), STACK_LINES);
    progress.listedButPassed.forEach(System.out::println);
    System.out.printf(
        "%d passed, %d skipped, %d failed%n",
        summary.getTestsSucceededCount(),
        summary.getTestsAbortedCount(),
        summary.getTotalFailureCount());
    System.exit(summary.getTotalFailureCount() == 0 && summary.getTestsStartedCount() > 0 ? 0 : 1);
  }

  /** Asks for the tests with a tag that any of the words selects, or all if there is no word. */
  static LauncherDiscoveryRequestBuilder request(String tag, List<String> words) {
    PostDiscoveryFilter chosen =
        test -> FilterResult.includedIf(words.isEmpty() || matches(test, words));
    return LauncherDiscoveryRequestBuilder.request()
        .selectors(selectPackage("io.verbs4j.conformance"))
        .filters(TagFilter.includeTags(tag), chosen);
  }

  static boolean matches(TestDescriptor test, List<String> wanted) {
    return wanted.stream()
        .anyMatch(word ->
            begins(nameOf(test.getSource().orElse(null)) + ".", word + ".")
                || test.getTags().stream()
                    .anyMatch(tag -> begins(tag.getName() + "-", word + "-")));
  }

  private static boolean begins(String text, String start) {
    return text.regionMatches(/* ignoreCase= */ true, 0, start, 0, start.length());
  }

  static String nameOf(Object source) {
    return source instanceof MethodSource method
        ? method.getJavaClass().getSimpleName() + "." + method.getMethodName()
        : "";
  }

  /** Prints a line for each test as it ends, so that a hang shows where it is. */
  private static final class Progress implements TestExecutionListener {
    final List<String> listedButPassed = new ArrayList<>();
    private long started;

    @Override
    public void reportingEntryPublished(TestIdentifier test, ReportEntry entry) {
      String report = entry.getKeyValuePairs().get(KnownDefects.PASSED);
      if (report != null) {
        listedButPassed.add(report);
      }
    }

    @Override
    public void executionStarted(TestIdentifier test) {
      started = System.nanoTime();
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
      if (test.isTest()) {
        System.out.printf(
            "%-10s %5d ms  %s%s%s%n",
            result.getStatus().name().toLowerCase(Locale.ROOT),
            (System.nanoTime() - started) / 1_000_000,
            nameOf(test.getSource().orElse(null)),
            test.getDisplayName().startsWith("[") ? " " + test.getDisplayName() : "",
            result.getThrowable().map(e -> ": " + e.toString().replaceAll("\\s+", " ")).orElse(""));
      }
    }
  }
}
