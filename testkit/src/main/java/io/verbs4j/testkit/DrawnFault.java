package io.verbs4j.testkit;

import io.verbs4j.CompletionStatus;
import java.util.SplittableRandom;

/**
 * The fault drawn for one request: whether it runs, and after what delay.
 *
 * @param resends how often the request is lost before it gets through or gives up
 * @param status the completion status, for {@link Kind#FAIL}
 * @param why the message of the failure, for {@link Kind#FAIL}
 */
record DrawnFault(Kind kind, long delayNanos, int resends, CompletionStatus status, String why) {
  private static final long RESEND_NANOS = 1_000_000;

  enum Kind {
    RUN,
    DROP,
    FAIL,
    CUT
  }

  static DrawnFault failure(CompletionStatus status, String why) {
    return new DrawnFault(Kind.FAIL, 0, 0, status, why);
  }

  /** Each request has a generator of its own, so one fault does not shift the draws of another. */
  static DrawnFault draw(
      Faults.Probabilities probabilities, SplittableRandom random, boolean reliable, int retries) {
    boolean fails = random.nextDouble() < probabilities.failure();
    boolean cuts = random.nextDouble() < probabilities.cut();
    boolean delayed = random.nextDouble() < probabilities.delay();
    double share = random.nextDouble();
    long delay = delayed ? (long) (share * probabilities.longestDelayNanos()) : 0;
    if (fails || cuts) {
      return new DrawnFault(
          fails ? Kind.FAIL : Kind.CUT, delay, 0, probabilities.status(), "injected");
    }
    int losses = 0;
    while (losses <= retries && random.nextDouble() < probabilities.loss()) {
      losses++;
    }
    if (!reliable) {
      return new DrawnFault(
          losses > 0 ? Kind.DROP : Kind.RUN, delay, 0, CompletionStatus.SUCCESS, "");
    }
    return new DrawnFault(
        losses > retries ? Kind.FAIL : Kind.RUN,
        delay + losses * RESEND_NANOS,
        Math.min(losses, retries),
        CompletionStatus.RETRY_EXCEEDED,
        "every try was lost (injected)");
  }
}
