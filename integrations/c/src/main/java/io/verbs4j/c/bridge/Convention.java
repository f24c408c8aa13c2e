package io.verbs4j.c.bridge;

/** How a C function reports failure. Each has its namesake in {@code calls.c}. */
public enum Convention {
  /** It returns null, and sets errno. */
  POINTER,
  /** It returns the error number, and sets errno too. */
  STATUS,
  /** It returns -1, and sets errno. */
  MINUS_ONE,
  /** It returns minus the error number. */
  NEGATIVE,
  /** As {@link #STATUS}, and names the request that it refused. */
  POST
}
