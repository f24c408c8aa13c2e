package io.verbs4j.spi;

/** One who waits. */
public interface Wakeable {
  /** Says that what it waits for may have come. It may be called under any lock. */
  void wake();
}
