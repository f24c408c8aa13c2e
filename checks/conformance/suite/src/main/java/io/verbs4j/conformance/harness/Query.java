package io.verbs4j.conformance.harness;

import java.io.Serializable;

/** A {@link Step} whose result is copied back. */
@FunctionalInterface
public interface Query<T> extends Serializable {
  T ask(Side side) throws Exception;
}
