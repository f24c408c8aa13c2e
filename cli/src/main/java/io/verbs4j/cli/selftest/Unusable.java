package io.verbs4j.cli.selftest;

import java.util.LinkedHashMap;
import java.util.Map;

/** Fails {@code open} for a device that was found, whose facts still belong in the report. */
final class Unusable extends AssertionError {
  private static final long serialVersionUID = 1;

  private final LinkedHashMap<String, Object> facts;

  Unusable(String reason, Map<String, Object> facts) {
    super(reason);
    this.facts = new LinkedHashMap<>(facts);
  }

  Map<String, Object> facts() {
    return facts;
  }
}
