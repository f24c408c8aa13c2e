package io.verbs4j.benchmarks.ends;

/** One thread's share of a contender's work. */
interface Worker {
  /** Does so many operations, and returns when they have all taken effect. */
  void stream(int size, int count) throws Exception;

  /** Takes part in one round trip. */
  default void roundTrip(int size) throws Exception {
    throw new UnsupportedOperationException("it has no peer");
  }
}
