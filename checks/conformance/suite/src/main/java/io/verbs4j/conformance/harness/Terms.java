package io.verbs4j.conformance.harness;

import io.verbs4j.ConnectionOptions;
import java.io.Serializable;

/** Adjusts the options with which one end connects or accepts. */
@FunctionalInterface
public interface Terms extends Serializable {
  Terms DEFAULT = options -> options;

  ConnectionOptions apply(ConnectionOptions options);
}
