package io.verbs4j.link.work;

import io.verbs4j.Waitable;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A step that the shared {@link BackgroundDriver} repeats until it is done, such as closing a link.
 */
public final class BackgroundTask implements Worker.Owner {
  private static final long PERIOD_NANOS = 100_000_000;

  private final Worker worker = new Worker(this, BackgroundDriver.SHARED, Duration.ZERO);
  private final BooleanSupplier step;

  private BackgroundTask(BooleanSupplier step) {
    this.step = step;
  }

  /**
   * Runs a step until it returns true: at once, whenever the cue is ready, and ten times a second.
   * The step must not wait, and is run again if it throws.
   */
  public static void start(BooleanSupplier step, @Nullable Waitable cue) {
    BackgroundTask task = new BackgroundTask(step);
    try (var _ = task.worker.hold()) {
      task.worker.tickWithin(0);
      if (cue != null) {
        task.worker.tickOn(cue);
      }
    }
  }

  @Override
  public void tick(long now) {
    worker.tickWithin(PERIOD_NANOS);
    if (step.getAsBoolean()) {
      worker.stop();
    }
  }
}
