package io.verbs4j.benchmarks.conductor;

import java.io.IOException;
import java.time.Duration;

/** A contender that has been started, and waits to be given slices. */
public interface RunningContender {
  /** Works for about so long, and returns the nanoseconds of one message or operation. */
  double time(Work work, int size, Duration slice) throws IOException, InterruptedException;

  /** Exchanges messages for at most a slice, and returns the nanoseconds of each. */
  default double[] timeEach(int size) throws IOException, InterruptedException {
    return new double[0];
  }

  /** Does the match's work until it is fit to be measured. */
  default void warmUp(InterleavedRun match) throws IOException, InterruptedException {}

  /** The CPU time that its JIT compilers have taken. */
  default long compilerNanos() {
    return 0;
  }

  /** A sentence for the report, or the empty string. */
  default String remark() {
    return "";
  }
}
