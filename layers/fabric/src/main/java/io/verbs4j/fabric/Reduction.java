package io.verbs4j.fabric;

/**
 * The ways to combine elements, in libfabric's order. Integers wrap. Logical operations take any
 * value but zero as true, and give 1 or 0. Bitwise ones work on the bits of a floating-point
 * number. 16-bit floats are combined as floats, two at a time, and each result is rounded to the
 * nearest, with ties to even.
 */
public enum Reduction implements Operator {
  /** The least, as {@link Math#min} has it. */
  MIN,
  /** The greatest, as {@link Math#max} has it. */
  MAX,
  /** The sum. */
  SUM,
  /** The product. */
  PRODUCT,
  /** Whether any is true. */
  LOGICAL_OR,
  /** Whether all are true. */
  LOGICAL_AND,
  /** {@code |}. */
  BITWISE_OR,
  /** {@code &}. */
  BITWISE_AND,
  /** Whether an odd number are true. */
  LOGICAL_XOR,
  /** {@code ^}. */
  BITWISE_XOR,
  /**
   * The sum, divided by the number of its terms. Integers are summed exactly, and the quotient is
   * rounded towards zero. {@code FLOAT16} is summed and divided as floats, and then rounded once.
   */
  AVERAGE,
  /**
   * Takes pairs of elements, a value and then its location, and gives the pair with the least
   * value, as {@link #MIN} has it. Of several, it gives the one with the least location.
   */
  MIN_LOCATION,
  /** As {@link #MIN_LOCATION}, for the greatest value. */
  MAX_LOCATION;

  /** The {@code fi_op} value, or -1 if libfabric has none. */
  @SuppressWarnings("EnumOrdinal") // the constants are declared in that order
  public int code() {
    return compareTo(BITWISE_XOR) <= 0 ? ordinal() : -1;
  }
}
