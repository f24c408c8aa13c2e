package io.verbs4j.shm;

import io.verbs4j.support.Logs;

/** The provider's log. */
final class Faults {
  static final System.Logger LOG = Logs.named("io.verbs4j.shm");

  private Faults() {}
}
