package io.verbs4j.fabric.aggregation;

import io.verbs4j.fabric.DataType;
import java.util.Set;

/**
 * The operations that a tree will carry.
 *
 * @param types a bit for each {@link DataType#code}
 * @param mostBytes the size of the largest vector
 */
public record TreeLimits(long types, long mostBytes) {
  /** Every type and size. */
  public static final TreeLimits ALL = of(Set.of(DataType.values()), Long.MAX_VALUE);

  /** The limits that allow these types, up to a size. */
  public static TreeLimits of(Set<DataType> types, long mostBytes) {
    return new TreeLimits(types.stream().mapToLong(type -> 1L << type.code()).sum(), mostBytes);
  }

  TreeLimits and(TreeLimits other) {
    return new TreeLimits(types & other.types, Math.min(mostBytes, other.mostBytes));
  }

  boolean has(DataType type) {
    return (types >> type.code() & 1) != 0;
  }

  boolean allow(DataType type, long count) {
    return has(type) && count * type.bytes() <= mostBytes;
  }
}
