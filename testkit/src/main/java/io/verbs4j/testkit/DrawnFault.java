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
record Fate(Kind kind, long delayNanos, int resends, CompletionStatus status, String why) {
  private static final long RESEND_NANOS = 1_000_000;

  enum Kind {
    RUN,
    DROP,
    FAIL,
    CUT
  }

  static Fate failure(CompletionStatus status, String why) {
    return new Fate(Kind.FAIL, 0, 0, status, why);
  }

  /** Each request has a generator of its own, so one fault does not shift the draws of another. */
  static Fate draw(Faults.Odds odds, SplittableRandom random, boolean reliable, int retries) {
    boolean fails = random.nextDouble() < odds.failure();
    boolean cuts = random.nextDouble() < odds.cut();
    boolean delayed = random.nextDouble() < odds.delay();
    double share = random.nextDouble();
    long delay = delayed ? (long) (share * odds.longestDelayNanos()) : 0;
    if (fails || cuts) {
      return new Fate(fails ? Kind.FAIL : Kind.CUT, delay, 0, odds.status(), "injected");
    }
    int losses = 0;
    while (losses <= retries && random.nextDouble() < odds.loss()) {
      losses++;
    }
    if (!reliable) {
      return new Fate(losses > 0 ? Kind.DROP : Kind.RUN, delay, 0, CompletionStatus.SUCCESS, "");
    }
    return new Fate(
        losses > retries ? Kind.FAIL : Kind.RUN,
        delay + losses * RESEND_NANOS,
        Math.min(losses, retries),
        CompletionStatus.RETRY_EXCEEDED,
        "every try was lost (injected)");
  }
}
