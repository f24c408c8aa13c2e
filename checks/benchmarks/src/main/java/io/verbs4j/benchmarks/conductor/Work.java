package io.verbs4j.benchmarks.conductor;

/** What a contender does in its turn. */
public enum Work {
  /** Each message is answered, and its time is half the round trip. */
  ECHO,
  /** Operations follow one another with no wait. */
  STREAM
}
