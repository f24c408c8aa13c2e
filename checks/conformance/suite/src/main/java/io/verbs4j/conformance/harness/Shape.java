package io.verbs4j.conformance.harness;

import io.verbs4j.QueuePairBuilder;
import java.io.Serializable;

/** Adjusts the queue pair that {@link Side#builder} would build. */
@FunctionalInterface
public interface Shape extends Serializable {
  Shape DEFAULT = (side, builder) -> builder;

  QueuePairBuilder apply(Side side, QueuePairBuilder builder) throws Exception;
}
