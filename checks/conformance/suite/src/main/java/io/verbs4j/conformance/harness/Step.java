package io.verbs4j.conformance.harness;

import java.io.Serializable;

/**
 * Code that runs at one end, perhaps in another JVM. It is always copied, so it may capture local
 * values (see {@link Wire}) and call static methods, but cannot touch the test's instance.
 */
@FunctionalInterface
public interface Step extends Serializable {
  void run(Side side) throws Exception;
}
