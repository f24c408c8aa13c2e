package io.verbs4j.fabric;

/** The collective operations, in libfabric's order. */
public enum Collective {
  /** Ends on no member until all have entered. */
  BARRIER,
  /** Copies the root's buffer into everyone's. */
  BROADCAST,
  /** Puts slice j of rank i at slice i of rank j. */
  ALL_TO_ALL,
  /** Combines element by element, and gives everyone the result. */
  ALLREDUCE,
  /** Gives everyone all members' slices, in rank order. */
  ALLGATHER,
  /** Combines element by element, and gives rank i slice i of the result. */
  REDUCE_SCATTER,
  /** Combines element by element, and gives the root the result. */
  REDUCE,
  /** Gives rank i the root's slice i. */
  SCATTER,
  /** Gives the root all members' slices, in rank order. */
  GATHER,
  /** Gives rank i the combination of the inputs of ranks 0 to i. */
  SCAN,
  /**
   * Gives rank i the combination of the inputs of ranks 0 to i - 1, and leaves rank 0's output as
   * it was.
   */
  EXCLUSIVE_SCAN;

  /** The {@code fi_collective_op} value, or -1 if libfabric has none. */
  @SuppressWarnings("EnumOrdinal") // the constants are declared in that order
  public int code() {
    return compareTo(GATHER) <= 0 ? ordinal() : -1;
  }

  /** Whether the operation takes a {@link Reduction}. */
  public boolean reduces() {
    return this == ALLREDUCE
        || this == REDUCE
        || this == REDUCE_SCATTER
        || this == SCAN
        || this == EXCLUSIVE_SCAN;
  }

  /** Whether the operation takes a root. */
  public boolean hasRoot() {
    return this == BROADCAST || this == REDUCE || this == SCATTER || this == GATHER;
  }

  /** How many slices, each of the call's count of elements, a rank's input has. */
  public int inputSlices(int size, boolean atRoot) {
    return switch (this) {
      case BARRIER -> 0;
      case BROADCAST -> atRoot ? 1 : 0;
      case SCATTER -> atRoot ? size : 0;
      case ALL_TO_ALL, REDUCE_SCATTER -> size;
      case ALLREDUCE, ALLGATHER, REDUCE, GATHER, SCAN, EXCLUSIVE_SCAN -> 1;
    };
  }

  /** How many slices a rank's output has. */
  public int outputSlices(int size, boolean atRoot) {
    return switch (this) {
      case BARRIER -> 0;
      case BROADCAST -> atRoot ? 0 : 1;
      case REDUCE -> atRoot ? 1 : 0;
      case GATHER -> atRoot ? size : 0;
      case ALL_TO_ALL, ALLGATHER -> size;
      case ALLREDUCE, REDUCE_SCATTER, SCATTER, SCAN, EXCLUSIVE_SCAN -> 1;
    };
  }
}
