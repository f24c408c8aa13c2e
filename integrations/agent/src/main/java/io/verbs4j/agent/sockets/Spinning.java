package io.verbs4j.agent.sockets;

import io.verbs4j.support.SpinPolicy;
import java.time.Duration;

/**
 * The library's spin policy, adapted for calls that leave the handling of interrupts to the JDK.
 */
final class Spinning {
  static volatile Duration longest = Duration.ZERO;

  private Spinning() {}

  static SpinPolicy newPolicy() {
    return new SpinPolicy(longest);
  }

  static boolean goesOn(SpinPolicy policy, int passes, long start, long deadline) {
    try {
      return policy.goesOn(passes, start, deadline);
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
