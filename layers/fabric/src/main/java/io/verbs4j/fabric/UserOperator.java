package io.verbs4j.fabric;

import java.util.Objects;

/** A reduction that the user has written. */
record UserOperator(int width, boolean commutes, Function function) implements Operator {
  UserOperator {
    Objects.requireNonNull(function, "function");
    if (width < 1 || width > MOST_WIDTH) {
      throw new IllegalArgumentException(
          "an operand has 1 to " + MOST_WIDTH + " elements, not " + width);
    }
  }
}
