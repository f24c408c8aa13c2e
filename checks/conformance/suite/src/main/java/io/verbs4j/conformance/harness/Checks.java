package io.verbs4j.conformance.harness;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestTag;
import org.junit.platform.engine.support.store.Namespace;
import org.junit.platform.launcher.LauncherDiscoveryRequest;
import org.junit.platform.launcher.LauncherSession;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherFactory;
import org.opentest4j.TestAbortedException;

/** The tests that are tagged {@link Conformance#SELFTEST}, for a caller that knows no JUnit. */
public final class Checks {
  /** How a check ended. */
  public enum Verdict {
    PASSED,
    SKIPPED,
    KNOWN_DEFECT,
    FAILED
  }

  /** Hears of each check in turn, on the thread that runs them. */
  public interface Observer {
    void started(String name);

    /** The detail is the reason for any verdict but a pass. */
    void finished(Verdict verdict, String detail);
  }

  private static final int MOST_CAUSES = 4;

  private final List<String> words;
  private final LauncherDiscoveryRequest request;

  /** Those that the words select, as for {@link Suite}. */
  public Checks(List<String> words) {
    this.words = words;
    request =
        Suite.request(Conformance.SELFTEST, words)
            .configurationParameter(
                ClassOrderer.DEFAULT_ORDER_PROPERTY_NAME, ClassOrderer.ClassName.class.getName())
            .build();
  }

  /** The words that select nothing. */
  public List<String> unmatched() {
    List<TestDescriptor> all = words.isEmpty() ? List.of() : all();
    return words.stream()
        .filter(word -> all.stream().noneMatch(test -> Suite.matches(test, List.of(word))))
        .toList();
  }

  /** What a word that selects nothing may have meant: its class's checks, or else the classes. */
  public static List<String> namesNear(String word) {
    List<TestDescriptor> all = all();
    List<String> itsClass = List.of(classOf(word));
    boolean known = all.stream().anyMatch(test -> Suite.matches(test, itsClass));
    return all.stream()
        .filter(test -> !known || Suite.matches(test, itsClass))
        .map(test -> Suite.nameOf(test.getSource().orElse(null)))
        .filter(name -> !name.isEmpty())
        .map(name -> known ? name : classOf(name))
        .distinct()
        .sorted()
        .toList();
  }

  private static String classOf(String name) {
    return name.replaceFirst("\\..*", "");
  }

  /** Every tagged method. Only a filter sees them: the plan of a class template has none. */
  static List<TestDescriptor> all() {
    List<TestDescriptor> all = new ArrayList<>();
    PostDiscoveryFilter collect =
        test -> {
          if (test.getTags().contains(TestTag.create(Conformance.SELFTEST))) {
            all.add(test);
          }
          return FilterResult.included("it is only listed");
        };
    LauncherFactory.create()
        .discover(Suite.request(Conformance.SELFTEST, List.of()).filters(collect).build());
    return all;
  }

  /** Returns whether any test started. */
  public boolean run(Arrangement arrangement, Observer observer) {
    Reporter reporter = new Reporter(observer, new AtomicBoolean());
    try (LauncherSession session = LauncherFactory.openSession()) {
      session.getStore().put(Namespace.GLOBAL, Arrangement.class, arrangement);
      session.getLauncher().execute(request, reporter);
    }
    return reporter.anyStarted.get();
  }

  /** A failure with its causes, and the line of the test at which it came. */
  public static String explain(Throwable failure) {
    StringBuilder text = new StringBuilder();
    Throwable next = failure;
    for (int i = 0; next != null && i < MOST_CAUSES; i++, next = next.getCause()) {
      String message = next instanceof AssertionError ? next.getMessage() : next.toString();
      if (text.indexOf(String.valueOf(message)) < 0) {
        text.append(i == 0 ? "" : ", because ").append(message);
      }
    }
    for (StackTraceElement frame : failure.getStackTrace()) {
      if (frame.getClassName().matches("io\\.verbs4j\\.conformance\\..*Test")) {
        text.append(" (%s:%s)".formatted(frame.getFileName(), frame.getLineNumber()));
        break;
      }
    }
    return text.toString().strip().replaceAll("\\s+", " ");
  }

  private record Reporter(Observer observer, AtomicBoolean anyStarted)
      implements TestExecutionListener {
    @Override
    public void executionStarted(TestIdentifier test) {
      if (test.isTest()) {
        anyStarted.set(true);
        String shown = test.getDisplayName();
        observer.started(
            Suite.nameOf(test.getSource().orElse(null))
                + (shown.startsWith("[") ? " " + shown : ""));
      }
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
      Throwable thrown = result.getThrowable().orElse(null);
      if (!test.isTest()) {
        if (thrown == null) {
          return;
        }
        // A class that cannot start its tests must not go missing in silence.
        observer.started(test.getDisplayName());
      }
      if (thrown == null) {
        observer.finished(Verdict.PASSED, "");
      } else if (thrown instanceof TestAbortedException) {
        String reason = String.valueOf(thrown.getMessage());
        observer.finished(
            reason.startsWith(KnownDefects.MET) ? Verdict.KNOWN_DEFECT : Verdict.SKIPPED,
            reason.replace(KnownDefects.MET, "").replace("Assumption failed: ", ""));
      } else {
        observer.finished(Verdict.FAILED, explain(thrown));
      }
    }
  }
}
