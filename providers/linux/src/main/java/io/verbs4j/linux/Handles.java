package io.verbs4j.linux;

/** For calls through method handles, which the compiler takes to throw anything. */
public final class Handles {
  private Handles() {}

  /**
   * The unchecked exception to throw for what a handle threw. An {@link Error} is thrown from here
   * as it is.
   */
  public static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return thrown instanceof RuntimeException e ? e : new IllegalStateException(thrown);
  }
}
