package io.verbs4j.support;

import java.security.SecureRandom;

/** Numbers that a peer must not be able to guess: keys, sequence numbers and names. Thread-safe. */
public final class Unpredictable {
  private static final SecureRandom SOURCE = new SecureRandom();

  private Unpredictable() {}

  /** From 0 up to, and not including, a bound. */
  public static int nextInt(int bound) {
    return SOURCE.nextInt(bound);
  }

  public static long nextLong() {
    return SOURCE.nextLong();
  }
}
