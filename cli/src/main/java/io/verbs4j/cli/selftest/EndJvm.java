package io.verbs4j.cli.selftest;

import io.verbs4j.conformance.harness.Host;

/**
 * The JVM of one end. The first job starts it, and so does the first after a {@link #kill}. When it
 * dies by itself, jobs fail with a message that says how, until it is killed. Thread-safe, and
 * submitting never waits for it.
 */
interface EndJvm extends Host {
  /** Ends the JVM, if one is running. It does not wait for a JVM that the kernel holds up. */
  void kill();

  /** Whether no JVM can be started there any more. */
  default boolean isLost() {
    return false;
  }
}
