package io.verbs4j.cli.selftest;

import io.verbs4j.conformance.harness.Checks;
import io.verbs4j.conformance.harness.Checks.Verdict;
import io.verbs4j.conformance.harness.Host;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Confines a hang or a crash to one check. When a check overstays or an end dies, the check's steps
 * fail at once, and the next check gets new JVMs at both ends. A lost server fails one check, and
 * the rest are only counted. One thread runs the checks.
 */
final class Supervisor implements Checks.Observer {
  /** Longer than a test waits for a completion, so that a lost one is reported as such. */
  static final Duration CHECK_LIMIT = Duration.ofSeconds(15);

  static final Duration RUN_LIMIT = Duration.ofMinutes(3);

  private final EndJvm a;
  private final EndJvm b;
  private final Duration checkLimit;
  private final long runDeadline;
  private final Consumer<Result> results;
  private String name = "";
  private long startTime;
  private boolean lastFailed;
  private int notRun;

  /** Completes with what cut the current check short, or with nothing when the check ends. */
  private volatile CompletableFuture<String> cut = new CompletableFuture<>();

  Supervisor(EndJvm a, EndJvm b, Duration checkLimit, Duration runLimit, Consumer<Result> results) {
    this.a = a;
    this.b = b;
    this.checkLimit = checkLimit;
    this.results = results;
    runDeadline = System.nanoTime() + runLimit.toNanos();
  }

  /** The end that connects. */
  Host a() {
    return job -> submit("the JVM that connects ", a, job);
  }

  /** The end that listens. */
  Host b() {
    return job -> submit("the JVM that listens ", b, job);
  }

  /** Runs a check that is not the suite's. Returns null if it fails. */
  <T> @Nullable T check(String checkName, Callable<T> work) {
    started(checkName);
    try {
      T value = work.call();
      finished(Verdict.PASSED, "");
      return value;
    } catch (Exception | AssertionError | LinkageError e) {
      finished(Verdict.FAILED, Checks.explain(e));
      return null;
    }
  }

  @Override
  public void started(String checkName) {
    name = checkName;
    startTime = System.nanoTime();
    if (hasGivenUp()) {
      cut = CompletableFuture.completedFuture("not run");
      return;
    }
    cut =
        startTime - runDeadline > 0
            ? CompletableFuture.completedFuture("not run: earlier checks used up the run's time")
            : new CompletableFuture<String>()
                .completeOnTimeout(
                    "hung: no result after " + checkLimit.toSeconds() + " s",
                    checkLimit.toNanos(),
                    TimeUnit.NANOSECONDS);
  }

  @Override
  public void finished(Verdict verdict, String detail) {
    Duration time = Duration.ofNanos(System.nanoTime() - startTime);
    boolean whole = cut.complete("");
    boolean failed = !whole || verdict == Verdict.FAILED;
    if (failed && hasGivenUp()) {
      notRun++;
      return;
    }
    lastFailed = failed;
    results.accept(
        whole
            ? new Result(name, verdict, time, detail)
            : new Result(name, Verdict.FAILED, time, cut.join()));
    // A failed check may have left steps running, or the device in any state.
    if (failed) {
      List.of(a, b).forEach(EndJvm::kill);
    }
  }

  /** How many checks came after the loss of the server. */
  int notRun() {
    return notRun;
  }

  private boolean hasGivenUp() {
    return lastFailed && b.isLost();
  }

  private CompletableFuture<byte[]> submit(String who, EndJvm end, byte[] job) {
    CompletableFuture<String> check = cut;
    CompletableFuture<byte[]> outcome = new CompletableFuture<>();
    var _ = check.thenAccept(why -> outcome.completeExceptionally(new IOException(why)));
    if (!outcome.isDone()) {
      var _ =
          end.submit(job)
              .handle((bytes, failure) ->
                  failure == null ? outcome.complete(bytes) : check.complete(who + why(failure)));
    }
    return outcome;
  }

  /** What an end said of its death, without the wrapping of futures. */
  static String why(Throwable failure) {
    Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
    return String.valueOf(cause == null ? failure : cause.getMessage());
  }
}
