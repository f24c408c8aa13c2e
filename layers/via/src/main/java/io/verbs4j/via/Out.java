package io.verbs4j.via;

import org.jspecify.annotations.Nullable;

/**
 * An output parameter, where C passes a pointer. Reuse one to allocate nothing. For one thread.
 *
 * @param <T> the type of the result
 */
public final class Out<T> {
  private @Nullable T value;

  /** Creates an empty holder. */
  public Out() {}

  /**
   * The result that the last call stored.
   *
   * @throws IllegalStateException if it stored null, or no call has stored anything
   */
  public T get() {
    T stored = value;
    if (stored == null) {
      throw new IllegalStateException("no result was stored; check the return code first");
    }
    return stored;
  }

  /** Whether no result is held, as after taking from an empty queue. */
  public boolean isNull() {
    return value == null;
  }

  @SuppressWarnings("ReferenceEquality") // storing a reference costs a collector barrier
  void set(@Nullable T result) {
    if (value != result) {
      value = result;
    }
  }
}
