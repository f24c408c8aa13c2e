package io.verbs4j.testkit;

import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import java.io.UncheckedIOException;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.junit.platform.commons.support.AnnotationSupport;

/**
 * The JUnit extension behind {@link WithRdma}, which registers it. JUnit may use it from any
 * thread; each test has its own testbed.
 */
public final class RdmaExtension
    implements ParameterResolver, TestExecutionExceptionHandler, AfterEachCallback {
  private static final String SEED_PROPERTY = "verbs4j.testkit.seed";
  private static final ExtensionContext.Namespace NAMESPACE =
      ExtensionContext.Namespace.create(RdmaExtension.class);

  /** What one test has been given. */
  private static final class Fixture {
    final Testbed testbed;
    @Nullable ConnectedPair pair;

    Fixture(Testbed testbed) {
      this.testbed = testbed;
    }
  }

  /** Called by JUnit; tests use {@link WithRdma}. */
  public RdmaExtension() {}

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    return context.getTestMethod().isPresent()
        && (type == Testbed.class || type == ConnectedPair.class);
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    Fixture fixture = fixtureOf(context);
    if (fixture == null) {
      fixture = new Fixture(newTestbed(context));
      context.getStore(NAMESPACE).put(Fixture.class, fixture);
    }
    if (parameter.getParameter().getType() == Testbed.class) {
      return fixture.testbed;
    }
    try {
      if (fixture.pair == null) {
        fixture.pair = fixture.testbed.newPair();
      }
      return fixture.pair;
    } catch (RdmaException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted while connecting a pair", e);
    }
  }

  @Override
  public void handleTestExecutionException(ExtensionContext context, Throwable failure)
      throws Throwable {
    Fixture fixture = fixtureOf(context);
    if (fixture != null) {
      failure.addSuppressed(
          new AssertionError(
              "repeat its faults with -D" + SEED_PROPERTY + "=" + fixture.testbed.seed()));
    }
    throw failure;
  }

  @Override
  public void afterEach(ExtensionContext context) {
    Fixture fixture = fixtureOf(context);
    if (fixture != null) {
      fixture.testbed.close();
    }
  }

  private static @Nullable Fixture fixtureOf(ExtensionContext context) {
    return context.getStore(NAMESPACE).get(Fixture.class, Fixture.class);
  }

  private static Testbed newTestbed(ExtensionContext context) {
    WithRdma chosen = nearestAnnotation(context);
    DeviceOptions devices =
        chosen.provider().isEmpty()
            ? DeviceOptions.DEFAULT
            : DeviceOptions.DEFAULT.withProviders(chosen.provider());
    long seed =
        chosen.seed() != 0
            ? chosen.seed()
            : Long.getLong(SEED_PROPERTY, ThreadLocalRandom.current().nextLong());
    return chosen.strict() ? Testbed.strict(devices, seed) : Testbed.of(devices, seed);
  }

  private static WithRdma nearestAnnotation(ExtensionContext context) {
    return AnnotationSupport.findAnnotation(context.getElement(), WithRdma.class)
        .orElseGet(() ->
            nearestAnnotation(
                context
                    .getParent()
                    .orElseThrow(() -> new IllegalStateException("the test lacks @WithRdma"))));
  }
}
