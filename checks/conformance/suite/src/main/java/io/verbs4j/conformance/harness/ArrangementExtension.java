package io.verbs4j.conformance.harness;

import java.lang.reflect.AnnotatedElement;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ClassTemplateInvocationContext;
import org.junit.jupiter.api.extension.ClassTemplateInvocationContextProvider;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ExtensionContext.StoreScope;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.opentest4j.TestAbortedException;

/** Runs a class of tests in each arrangement, with new ends for each test. */
final class ArrangementExtension implements ClassTemplateInvocationContextProvider {
  private static final Pattern CASE_INDEX = Pattern.compile("test-template-invocation:#(\\d+)");

  @Override
  public boolean supportsClassTemplate(ExtensionContext context) {
    return true;
  }

  @Override
  public Stream<? extends ClassTemplateInvocationContext> provideClassTemplateInvocationContexts(
      ExtensionContext context) {
    Arrangement given = given(context);
    return (given == null ? Arrangement.all() : List.of(given)).stream().map(Run::new);
  }

  /** The arrangement that {@link Checks} was given, or null in any other run. */
  private static Arrangement given(ExtensionContext context) {
    return context
        .getStore(StoreScope.LAUNCHER_SESSION, Namespace.GLOBAL)
        .get(Arrangement.class, Arrangement.class);
  }

  private record Run(Arrangement arrangement)
      implements ClassTemplateInvocationContext,
          BeforeEachCallback,
          AfterEachCallback,
          TestExecutionExceptionHandler {
    @Override
    public String getDisplayName(int index) {
      return arrangement.toString();
    }

    @Override
    public List<Extension> getAdditionalExtensions() {
      return List.of(this);
    }

    @Override
    public void beforeEach(ExtensionContext context) throws Exception {
      Conformance test = test(context);
      test.ends = arrangement.open();
      test.a = test.ends.a();
      test.b = test.ends.b();
      if (knownDefect(context).isPresent()) {
        test.a.run(Side::expectDefect);
        test.b.run(Side::expectDefect);
      }
      for (AnnotatedElement element :
          List.<AnnotatedElement>of(
              context.getRequiredTestClass(), context.getRequiredTestMethod())) {
        Needs needs = element.getAnnotation(Needs.class);
        if (needs != null) {
          test.needs(needs.value());
        }
      }
    }

    @Override
    public void handleTestExecutionException(ExtensionContext context, Throwable failure)
        throws Throwable {
      KnownDefects.Entry known = knownDefect(context).orElse(null);
      if (known != null && !(failure instanceof TestAbortedException)) {
        if (known.explains(failure)) {
          throw new TestAbortedException(KnownDefects.MET + known.defect(), failure);
        }
        failure.addSuppressed(new Throwable("its known defect fails with: " + known.failure()));
      }
      failure.addSuppressed(new Throwable("arranged as " + arrangement));
      throw failure;
    }

    @Override
    public void afterEach(ExtensionContext context) {
      if (test(context).ends == null) {
        return;
      }
      try (Ends _ = test(context).ends) {
        // Only the maintainers of the list need this, so it stays out of the self-test's report.
        if (context.getExecutionException().isEmpty() && given(context) == null) {
          knownDefect(context).ifPresent(known -> reportPass(context, known));
        }
      }
    }

    /**
     * Notes that a listed test has passed. That is no failure, since a defect may need a race, or
     * the device to be at the other end.
     */
    private static void reportPass(ExtensionContext context, KnownDefects.Entry known) {
      String report = known.test() + " passed, though it is listed with " + known.defect();
      System.out.println(report);
      context.publishReportEntry(KnownDefects.PASSED, report);
    }

    private static Optional<KnownDefects.Entry> knownDefect(ExtensionContext context) {
      Conformance test = test(context);
      String name =
          context.getRequiredTestClass().getSimpleName()
              + "."
              + context.getRequiredTestMethod().getName();
      Matcher index = CASE_INDEX.matcher(context.getUniqueId());
      int testCase = index.find() ? Integer.parseInt(index.group(1)) : 0;
      return KnownDefects.LISTED.of(name, testCase, List.of(test.a.driver(), test.b.driver()));
    }

    private static Conformance test(ExtensionContext context) {
      return (Conformance) context.getRequiredTestInstance();
    }
  }
}
