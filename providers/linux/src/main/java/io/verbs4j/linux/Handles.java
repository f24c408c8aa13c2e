package io.verbs4j.linux;

/** For calls through method handles, which the compiler takes to throw anything. */
public final class Handles {
  private Handles() {}

  /** What to throw in place of what a handle threw. It throws an error itself. */
  public static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return thrown instanceof RuntimeException e ? e : new IllegalStateException(thrown);
  }
}
