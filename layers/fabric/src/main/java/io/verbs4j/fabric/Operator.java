package io.verbs4j.fabric;

import java.lang.foreign.MemorySegment;

/**
 * How the ranks' elements are combined: a {@link Reduction}, or a function of your own. Immutable.
 *
 * {@snippet :
 * Operator gcd = Operator.commutative(1, (left, right) -> {
 *   for (long i = 0; i < left.byteSize() / Long.BYTES; i++) {
 *     left.setAtIndex(JAVA_LONG, i, gcd(left.getAtIndex(JAVA_LONG, i), right.getAtIndex(JAVA_LONG, i)));
 *   }
 * });
 * }
 */
public sealed interface Operator permits Reduction, UserOperator {
  /** The most elements that one operand can have. */
  int MOST_WIDTH = 4096;

  /**
   * An associative function, which must be the same on every rank. It runs on whichever thread
   * drives the group, with the endpoint locked, so it must not wait or call the endpoint's groups.
   * If it throws, the group fails.
   */
  @FunctionalInterface
  interface Function {
    /**
     * Replaces each operand of {@code left} by its combination with that of {@code right}. The
     * segments are aligned, hold the same whole number of operands, and are valid only during the
     * call.
     */
    void combine(MemorySegment left, MemorySegment right);
  }

  /**
   * An operator whose function may be given its operands in any order.
   *
   * @param width how many elements make one operand, such as 2 for a complex number
   * @throws IllegalArgumentException if the width is not from 1 to {@link #MOST_WIDTH}
   */
  static Operator commutative(int width, Function function) {
    return new UserOperator(width, true, function);
  }

  /**
   * An operator whose function always gets its left operand from lower ranks than its right one.
   *
   * @throws IllegalArgumentException if the width is not from 1 to {@link #MOST_WIDTH}
   */
  static Operator ordered(int width, Function function) {
    return new UserOperator(width, false, function);
  }
}
