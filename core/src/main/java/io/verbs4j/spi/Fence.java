package io.verbs4j.spi;

/** A full memory fence on every running thread of this process. */
public interface Fence {
  /** Whether it can be run. Once true it stays so. This neither blocks nor throws. */
  boolean isReady();

  /** Runs it, without allocating. */
  void run();
}
