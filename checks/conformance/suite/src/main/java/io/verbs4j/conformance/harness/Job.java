package io.verbs4j.conformance.harness;

import java.io.Serializable;

/** What a {@link Host} runs. */
@FunctionalInterface
public interface Job extends Serializable {
  Object run() throws Exception;

  /** What a job returned or threw. */
  record Outcome(Object value, Throwable failure) implements Serializable {}

  /** Runs an encoded job, and encodes its outcome. */
  static byte[] execute(byte[] job) {
    try {
      return Wire.encode(new Outcome(((Job) Wire.decode(job)).run(), null));
    } catch (Throwable failure) {
      try {
        return Wire.encode(new Outcome(null, failure));
      } catch (IllegalArgumentException notSerializable) {
        AssertionError plain = new AssertionError(failure.toString());
        plain.setStackTrace(failure.getStackTrace());
        return Wire.encode(new Outcome(null, plain));
      }
    }
  }
}
