package io.verbs4j.fabric;

/** The types of element, in libfabric's order. Elements are in the host's byte order. */
public enum DataType {
  /** {@code byte}. */
  INT8(1),
  /** {@code byte}, compared as unsigned. */
  UINT8(1),
  /** {@code short}. */
  INT16(2),
  /** {@code short}, compared as unsigned. */
  UINT16(2),
  /** {@code int}. */
  INT32(4),
  /** {@code int}, compared as unsigned. */
  UINT32(4),
  /** {@code long}. */
  INT64(8),
  /** {@code long}, compared as unsigned. */
  UINT64(8),
  /** {@code float}. */
  FLOAT(4),
  /** {@code double}. */
  DOUBLE(8),
  /** IEEE 754 binary16 in a {@code short}, as {@link Float#floatToFloat16} makes it. */
  FLOAT16(2),
  /** The upper half of a {@code float} in a {@code short}, as {@link BFloat16} makes it. */
  BFLOAT16(2);

  private final int bytes;

  DataType(int bytes) {
    this.bytes = bytes;
  }

  /** The size of one element, in bytes. */
  public int bytes() {
    return bytes;
  }

  /** The {@code fi_datatype} value. */
  @SuppressWarnings("EnumOrdinal") // the constants are declared in that order
  public int code() {
    return this == FLOAT16 ? 16 : this == BFLOAT16 ? 17 : ordinal();
  }
}
