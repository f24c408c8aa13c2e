package io.verbs4j.spi;

/** A thread or wait set that is waiting, and can be woken. */
public interface Wakeable {
  /** Signals that what the waiter waits for may have come. This may be called under any lock. */
  void wake();
}
